// A bare kernel in three dimensions, which needs no device runtime. Usage: grid DEPTH
#include <stdio.h>
#include <stdlib.h>

#ifdef CLIENT // as the C library for GPUs defines it
#pragma omp begin declare target
long CLIENT[552 / sizeof(long)];
long *user_of_client = CLIENT;
long read_client(void) { return CLIENT[0]; }
#pragma omp end declare target
#endif

int main(int argc, char **argv) {
  // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): a clause reads it
  int threads = 0, depth = (int)strtol(argv[argc - 1], NULL, 10);
#pragma omp target teams ompx_bare num_teams(2, 3, 4) thread_limit(5, 2, depth) map(threads)
  __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);
  printf("%d\n", threads);
}
