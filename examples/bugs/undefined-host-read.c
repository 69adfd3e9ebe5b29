// The kernel writes only the interior, so `from` brings back an undefined boundary.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int n = 100;
  double *a = calloc(n, sizeof *a);
#pragma omp target map(from : a[0 : n])
  for (int i = 1; i < n - 1; i++) a[i] = 1;
  printf("%g\n", a[0]);
  free(a);
}
