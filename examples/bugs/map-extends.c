// The inner construct maps more than the region around it.
#include <stdio.h>

int main(void) {
  double u[100] = {0};
#pragma omp target data map(u[0 : 50])
#pragma omp target map(u[0 : 100])
  u[99] = 1;
  printf("%g\n", u[99]);
}
