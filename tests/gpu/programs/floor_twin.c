// What a stand-in driver runs for the kernel of tools/gpu-kit/floor.c.
#include <omp.h>

__attribute__((visibility("default"), used)) void floor_kernel(long *array) {
  array[omp_get_thread_num()]++;
}
#pragma omp declare target(floor_kernel)
