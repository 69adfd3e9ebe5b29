// The costs of a cluster's devices. `link` prints the same three figures as mpi/ping_pong.c, for a
// resident launch and two updates. `start` prints the nanoseconds to join the job and to use every
// device once, and then the resident KiB of this process.
#include "timing.h"

#include <omp.h>
#include <stdio.h>

enum { BULK = 64 << 20 };

static char *bulk;

static void launches(void) {
  for (int i = 0; i < 100; i++) {
#pragma omp target map(alloc : bulk[ : BULK])
    bulk[0]++;
  }
}

static void bulk_out(void) {
#pragma omp target update to(bulk[ : BULK])
}

static void bulk_back(void) {
#pragma omp target update from(bulk[ : BULK])
}

static int measure_link(void) {
  if (!(bulk = touched_memory(BULK))) return 1;
#pragma omp target data map(to : bulk[ : BULK])
  {
    double small = time_each(launches) / 100, out = time_each(bulk_out);
    printf("%f %f %f\n", small, out, time_each(bulk_back));
  }
  return 0;
}

static long resident_kib(void) {
  char line[256];
  long kib = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (status && fgets(line, sizeof line, status))
    if (strncmp(line, "VmRSS:", 6) == 0) kib = strtol(line + 6, NULL, 10);
  if (status) fclose(status);
  return kib;
}

static int measure_start(void) {
  double start = now();
  int devices = omp_get_num_devices(), reached = 0;
  double joined = now();
  for (int device = 0; device < devices; device++) {
#pragma omp target device(device) map(tofrom : reached)
    reached += !omp_is_initial_device();
  }
  printf("%f %f %ld\n", joined - start, now() - joined, resident_kib());
  return reached != devices;
}

int main(int argc, char **argv) {
  return argc > 1 && strcmp(argv[1], "start") == 0 ? measure_start() : measure_link();
}
