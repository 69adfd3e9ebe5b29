// Prints where a region ran. LLVM's runtime gives the host's number there, and Lighter gives 1.
#include <omp.h>
#include <stdio.h>

int main(void) {
  int number = -1;
#pragma omp target device(1) map(from : number)
  {
    number = omp_get_device_num(); // the debugger stops here
  }
  printf("device %d of %d\n", number, omp_get_num_devices());
  return 0;
}
