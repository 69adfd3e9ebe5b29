// Its constructor is the program's first use of a device.
#include <stdio.h>

__attribute__((constructor)) static void offload(void) {
#pragma omp target
  puts("constructor");
}
