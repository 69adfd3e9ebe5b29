// The kernel uses `y`, which no clause maps.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int n = 1000;
  double *x = calloc(n, sizeof *x), *y = calloc(n, sizeof *y);
#pragma omp target teams distribute parallel for map(to : x[0 : n])
  for (int i = 0; i < n; i++) {
    y[i] = 2 * x[i] + 1;
  }
  printf("%g\n", y[n - 1]);
  free(x), free(y);
}
