// A program is a list of cases, and runs the one that its argument names. A comment that starts
// with "finds:" gives the kind, the variable or "-", and perhaps the count of a finding on its
// line. `lighter check` must report exactly those of the case.
#ifndef LIGHTER_TESTS_CHECK_CASES_H
#define LIGHTER_TESTS_CHECK_CASES_H

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
  const char *name;
  void (*run)(void);
} cases[128];
static int case_count;

#define CASE(case_name)                                                                            \
  static void case_name(void);                                                                     \
  __attribute__((constructor)) static void add_##case_name(void) {                                 \
    cases[case_count].name = #case_name;                                                           \
    cases[case_count++].run = case_name;                                                           \
  }                                                                                                \
  __attribute__((noinline)) static void case_name(void)

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stdout), exit(3)))

#define HOST omp_get_initial_device()

// The compiler must not know it.
static int opaque(int value) {
  static volatile int zero;
  return value + zero;
}

int main(int argc, char **argv) {
  for (int i = 0; argc == 2 && i < case_count; i++) {
    if (strcmp(argv[1], cases[i].name) != 0) continue;
    cases[i].run();
    puts("went on");
    return 0;
  }
  return 2;
}

#endif
