// A program that uses `in_reduction`, so that its target tasks are all left to libomp.
#include "harness.h"

#include <unistd.h>

#define TWO_HELPERS "LIGHTER_ISOLATED=on LIBOMP_NUM_HIDDEN_HELPER_THREADS=2"

enum { MANY = 20 };

TEST(a_task_reduction_gives_its_sum, .environment = TWO_HELPERS) {
  int sum = 0;
#pragma omp taskgroup task_reduction(+ : sum)
  for (int i = 0; i < MANY; i++) {
#pragma omp task in_reduction(+ : sum)
    sum += i;
  }
  CHECK_EQUAL(sum, MANY * (MANY - 1) / 2);
}

#if __clang_major__ >= 17
static int arrived;
#pragma omp declare target(arrived)

TEST(more_regions_than_helpers_are_in_flight, .environment = TWO_HELPERS) {
  int results[MANY] = {0};
  for (int i = 0; i < MANY; i++) {
#pragma omp target nowait map(from : results[i : 1]) depend(out : results[i])
    {
      __atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
      while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < MANY) usleep(1000);
      results[i] = i;
    }
#pragma omp target nowait map(results[i : 1]) depend(inout : results[i])
    results[i] *= 2;
  }
#pragma omp taskwait
  for (int i = 0; i < MANY; i++) CHECK_EQUAL(results[i], 2 * i);
}
#endif
