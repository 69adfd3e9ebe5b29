// `present` promises a mapping that nothing has made.
#include <stdio.h>

int main(void) {
  double u[100] = {0};
#pragma omp target map(present, tofrom : u)
  u[0] = 1;
  printf("%g\n", u[0]);
}
