// Computes y = 2x + y on the default device. Usage: saxpy [LENGTH]
//
// With FORGET_A_MAP the result is still right on a device that sees the host's memory, so only
// `lighter check` or a GPU shows the bug.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  long length = argc > 1 ? strtol(argv[1], NULL, 10) : 100000, wrong = 0;
  float *x = length > 0 ? calloc((size_t)length, 2 * sizeof *x) : NULL;
  if (!x) {
    fprintf(stderr, "usage: saxpy [LENGTH], which must be positive and fit in memory\n");
    return 2;
  }
  float *y = x + length;
  for (long i = 0; i < length; i++) x[i] = y[i] = (float)(i % 100);

#ifdef FORGET_A_MAP
#pragma omp target teams distribute parallel for map(tofrom : y[0 : length])
#else
#pragma omp target teams distribute parallel for map(tofrom : y[0 : length]) map(to : x[0 : length])
#endif
  for (long i = 0; i < length; i++) y[i] += 2 * x[i];

  for (long i = 0; i < length; i++) wrong += y[i] != 3 * x[i];
  printf("%ld of %ld wrong, with %d devices\n", wrong, length, omp_get_num_devices());
  free(x);
  return wrong != 0;
}
