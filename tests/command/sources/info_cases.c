// The cases of test_info.py, one for each run.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void __tgt_set_info_flag(unsigned flags);
void ompx_dump_mapping_tables(void);

static int first[4], second[8];

static void work(void) {
#pragma omp target map(tofrom : first)
  first[0]++;
}

static void switch_on_and_off(void) {
  __tgt_set_info_flag(0x20);
#pragma omp target enter data map(to : first)
  __tgt_set_info_flag(0);
  work();
  __tgt_set_info_flag(0x8);
#pragma omp target exit data map(from : first)
}

static void switch_on_late(void) {
#pragma omp target enter data map(to : second)
  __tgt_set_info_flag(0x8);
#pragma omp target exit data map(from : second)
}

#ifdef DUMPS
static void dump(void) {
#pragma omp target enter data map(to : second)
  puts("before");
  ompx_dump_mapping_tables();
  puts("after");
}
#endif

static void fail(void) {
#pragma omp target enter data map(to : first)
#pragma omp target update to(present : second)
}

static void copy_otherwise(void) {
  char *here = omp_target_alloc(16, 0), *there = omp_target_alloc(16, 1);
  omp_target_memcpy(here, first, 16, 0, 0, 0, omp_get_initial_device());
  omp_target_memcpy(there, here, 12, 0, 0, 1, 0);
  omp_target_free(here, 0);
  omp_target_free(there, 1);
#pragma omp target data map(alloc : second)
  {
#pragma omp target update to(second[0 : 3 : 2])
  }
}

static void overlap(void) {
#pragma omp parallel num_threads(3)
  for (int i = 0; i < 20; i++) {
    int own = i;
#pragma omp target map(tofrom : own) map(to : second)
    own += usleep(500);
  }
}

static void wait_once(void) {
#pragma omp target map(tofrom : first)
  first[0] = usleep(60000);
}

static void wander_and_fork(void) {
  if (chdir("/") != 0) exit(2);
  pid_t child = fork();
  work();
  if (!child) exit(0);
  waitpid(child, NULL, 0);
  printf("%d", child);
}

static void name_oddly(void) {
#line 7 "dir/<\"\t\\>.c"
#pragma omp target map(tofrom : first[0 : sizeof("\\")])
  first[0]++;
}

int main(int count, char **words) {
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {
#ifdef DUMPS
      {"dump", dump},
#endif
      {"work", work},      {"switch", switch_on_and_off}, {"late", switch_on_late},
      {"fail", fail},      {"copies", copy_otherwise},    {"overlap", overlap},
      {"wait", wait_once}, {"fork", wander_and_fork},     {"odd", name_oddly}};
  for (size_t i = 0; count == 2 && i < sizeof cases / sizeof *cases; i++)
    if (strcmp(words[1], cases[i].name) == 0) return cases[i].run(), 0;
  return 2;
}
