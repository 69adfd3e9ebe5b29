// The host reads a result before it has waited for the region that makes it.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int n = 100;
  double *a = calloc(n, sizeof *a);
#pragma omp target nowait map(from : a[0 : n])
  for (int i = 0; i < n; i++) a[i] = 1;
  printf("%g\n", a[0]);
#pragma omp taskwait
  free(a);
}
