// For main.f90, in place of printing.f90.
#include <stdio.h>

void work_(const int *fails) {
  int absent[4];
#pragma omp target
  printf("kernel\n");
  if (!*fails) return;
#pragma omp target update from(present : absent)
}
