// What the benchmark programs share. Each prints nanoseconds per operation for the scenario that
// it is given, and exits with 1 if the work was wrong or ran on the host.
#ifndef LIGHTER_BENCH_SCENARIO_H
#define LIGHTER_BENCH_SCENARIO_H

#include "timing.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *name;
  double (*run)(void);
} scenario;

static void expect(int ok, const char *what) {
  if (ok) return;
  fprintf(stderr, "wrong: %s\n", what);
  exit(1);
}

static void require_device(void) {
  int on_host = 1, copy = 0;
#pragma omp target map(from : on_host) map(to : copy)
  {
    on_host = omp_is_initial_device();
    copy = 1;
  }
  expect(!on_host && !copy, "needs a device with its own copy of mapped data");
}

// The list ends with a null name.
static inline int run_scenario(const scenario *scenarios, int argc, char **argv) {
  require_device();
  for (; argc == 2 && scenarios->name; scenarios++)
    if (strcmp(argv[1], scenarios->name) == 0) return printf("%.1f\n", scenarios->run()) < 0;
  fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
  return 2;
}

#endif
