// `enter data` has no `exit data`.
#include <stdio.h>

int main(void) {
  double table[100] = {1}, first = 0;
#pragma omp target enter data map(to : table)
#pragma omp target map(from : first)
  first = table[0];
  printf("%g\n", first);
}
