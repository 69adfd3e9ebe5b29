// The host prints its own copy, while the new values are on the device.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int n = 100;
  double *a = calloc(n, sizeof *a);
#pragma omp target data map(tofrom : a[0 : n])
  {
#pragma omp target
    for (int i = 0; i < n; i++) a[i] = 1;
    printf("%g\n", a[0]);
  }
  free(a);
}
