// `from` leaves the device's `sum` without the host's zero.
#include <stdio.h>

int main(void) {
  double u[100] = {1}, sum = 0;
#pragma omp target map(to : u) map(from : sum)
  sum += u[0];
  printf("%g\n", sum);
}
