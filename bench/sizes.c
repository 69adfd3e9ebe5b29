// Usage: sizes mappings|elements|devices|image COUNT
// Prints the seconds and the KiB of peak memory that COUNT of that thing add to a started runtime.
// An image's size is fixed when this is built, by IMAGE_MIB.
#include "timing.h"

#include <omp.h>
#include <stdio.h>

#ifndef IMAGE_MIB
#define IMAGE_MIB 0
#endif

#pragma omp declare target
// clang 22 cannot offload a long array that is initialized in part, unless it is a member.
struct {
  char first, rest[(IMAGE_MIB << 20) + 1];
} ballast = {.first = 1};
#pragma omp end declare target

typedef struct {
  int *values;
} element;
#pragma omp declare mapper(element own) map(own, own.values[0 : 1])

// Not getrusage, whose peak starts at that of the process which ran exec.
static long status_kib(const char *field) {
  FILE *status = fopen("/proc/self/status", "r");
  if (!status) abort();
  long kib = 0;
  for (char line[256]; fgets(line, sizeof line, status);)
    if (strncmp(line, field, strlen(field)) == 0) kib = strtol(line + strlen(field), NULL, 10);
  fclose(status);
  return kib;
}

static long use_devices(long count) {
  long reached = 0;
  for (int device = 0; device < count; device++) {
#pragma omp target device(device) map(tofrom : reached)
    reached += ballast.first;
  }
  return reached;
}

static long map_each(int *values, long count) {
  long present = 0;
  for (long i = 0; i < count; i++) {
#pragma omp target enter data map(to : values[2 * i : 1])
  }
  for (long i = 0; i < count; i++) present += omp_target_is_present(&values[2 * i], 0);
  return present;
}

static long copy_deeply(element *elements, long count) {
  long sum = 0;
#pragma omp target map(to : elements[0 : count]) map(tofrom : sum)
  for (long i = 0; i < count; i++) sum += *elements[i].values;
  return sum;
}

int main(int argc, char **argv) {
  long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0, done;
  if (count <= 0 || !omp_get_num_devices()) return 2;
  int *values = malloc(2 * (size_t)count * sizeof *values);
  element *elements = malloc((size_t)count * sizeof *elements);
  if (!values || !elements) abort();
  for (long i = 0; i < count; i++) *(elements[i].values = &values[2 * i]) = 1;
  long kib = status_kib("VmRSS:");
  double start = now();
  if (strcmp(argv[1], "mappings") == 0) done = map_each(values, count);
  else if (strcmp(argv[1], "elements") == 0) done = copy_deeply(elements, count);
  else if (strcmp(argv[1], "devices") == 0) done = use_devices(count);
  else done = count * use_devices(1);
  double seconds = (now() - start) / 1e9;
  printf("%f %ld\n", seconds, status_kib("VmHWM:") - kib);
  free(values);
  free(elements);
  return done != count;
}
