// A section is [start : length], but this one gives the end.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int n = 1000;
  double *u = calloc(n, sizeof *u);
#pragma omp target teams distribute parallel for map(u[1 : n])
  for (int i = 1; i < n; i++) u[i] += i;
  printf("%g\n", u[n - 1]);
  free(u);
}
