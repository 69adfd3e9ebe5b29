// The kernel divides by zero.
#include <stdio.h>

int main(int argc, char **argv) {
  int samples = argc - 1, total = 100, mean = 0;
#pragma omp target map(from : mean)
  mean = total / samples;
  printf("%s: %d\n", argv[0], mean);
}
