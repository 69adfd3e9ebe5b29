// The last iteration reads one element past the section.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int n = 1000;
  double *u = calloc(n + 1, sizeof *u), *slope = calloc(n, sizeof *slope);
#pragma omp target teams distribute parallel for map(to : u[0 : n]) map(from : slope[0 : n])
  for (int i = 0; i < n; i++) {
    slope[i] = u[i + 1] - u[i];
  }
  printf("%g\n", slope[0]);
  free(u), free(slope);
}
