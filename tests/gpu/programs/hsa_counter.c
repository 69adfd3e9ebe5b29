// The kernel that tests/gpu/hsa_rules launches by hand. Its team has memory of its own.
#include <omp.h>

#pragma omp declare target
int step = 1;
volatile int shared[8] __attribute__((loader_uninitialized));
#pragma omp allocate(shared) allocator(omp_pteam_mem_alloc)
#pragma omp end declare target

int main(void) {
  int counter = 0;
#pragma omp target map(counter)
  {
    shared[step] = step;
    counter += shared[step];
  }
  return counter != 1;
}
