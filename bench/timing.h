// The clock of the benchmark programs, in nanoseconds.
#ifndef LIGHTER_BENCH_TIMING_H
#define LIGHTER_BENCH_TIMING_H

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static inline double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec * 1e9 + (double)t.tv_nsec;
}

static inline double repeat_for(double duration, void (*step)(void)) {
  double start = now(), spent;
  long count = 0;
  do {
    step();
    count++;
  } while ((spent = now() - start) < duration);
  return spent / (double)count;
}

// In huge pages where the kernel allows, as a device's large blocks are. Null if there is no room.
static inline char *touched_memory(size_t size) {
  char *memory = aligned_alloc(2 << 20, size);
  if (memory) madvise(memory, size, MADV_HUGEPAGE);
  return memory ? memset(memory, 1, size) : NULL;
}

// The mean time of a step once it is warm, over BENCH_MS milliseconds.
static inline double time_each(void (*step)(void)) {
  const char *given = getenv("BENCH_MS");
  double duration = 1e6 * (given ? strtod(given, NULL) : 400);
  repeat_for(duration / 4, step);
  return repeat_for(duration, step);
}

#endif
