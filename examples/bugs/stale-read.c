// `scale` is present, so the inner `to` copies nothing.
#include <stdio.h>

int main(void) {
  double scale[1] = {1}, result = 0;
#pragma omp target data map(to : scale)
  {
    scale[0] = 2;
#pragma omp target map(to : scale) map(from : result)
    result = 10 * scale[0];
  }
  printf("%g\n", result);
}
