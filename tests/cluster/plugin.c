// A library that offloads while dlopen holds the loader's lock.
#include <stdio.h>

__attribute__((constructor)) static void offload(void) {
#pragma omp target
  puts("constructor");
}
