// A test program is a list of cases. Each runs in a fresh process, because many of them are about
// how a process starts or ends. With a case's name as its argument, the program runs that one,
// and with --list it prints their names.
#ifndef LIGHTER_TESTS_HARNESS_H
#define LIGHTER_TESTS_HARNESS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct test_case {
  const char *name;
  void (*run)(void);
  const char *environment; // "NAME=value NAME=value"
  const char *error;       // it stops with one error that matches this pattern, as for fnmatch
  const char *warning;     // it prints one such warning and goes on
  const char *output;      // all that it writes to stdout
  int repeats;             // for a race with a short window
  bool skips_sanitizer;    // it limits or measures memory, or forbids system calls
  bool skips_isolated;     // it needs the device in its own process
  struct test_case *next;
} test_case;

void harness_add(test_case *added);
__attribute__((noreturn)) void harness_fail(const char *file, int line, const char *condition,
                                            long long got, long long wanted);

// The name of the case that this process runs, already known to constructors; "" in the parent.
const char *harness_case(void);

long harness_resident_bytes(void);

// What libomp leaves in /dev/shm after a crash. Returns whether it was there.
bool harness_remove_libomp_file(int process);

#ifdef __cplusplus
}
#endif

// By default a case must end with status 0 and print nothing.
#define TEST(test_name, ...)                                                                       \
  static void test_name(void);                                                                     \
  __attribute__((constructor)) static void add_##test_name(void) {                                 \
    static test_case added = {.name = #test_name, .run = test_name, __VA_ARGS__};                  \
    harness_add(&added);                                                                           \
  }                                                                                                \
  static void test_name(void)

#define CHECK_EQUAL(got, wanted)                                                                   \
  do {                                                                                             \
    long long got_value = (long long)(got), wanted_value = (long long)(wanted);                    \
    if (got_value != wanted_value)                                                                 \
      harness_fail(__FILE__, __LINE__, #got " == " #wanted, got_value, wanted_value);              \
  } while (0)

#define CHECK(condition) CHECK_EQUAL(!!(condition), 1)

#endif
