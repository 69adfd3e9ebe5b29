// `to` brings nothing back.
#include <stdio.h>

int main(void) {
  double u[100] = {0};
#pragma omp target teams distribute parallel for map(to : u)
  for (int i = 0; i < 100; i++) u[i] += i;
  printf("%g\n", u[99]);
}
