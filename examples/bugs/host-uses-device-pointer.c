// The host reads what omp_target_alloc returned.
#include <omp.h>
#include <stdio.h>

int main(void) {
  int device = omp_get_default_device();
  int *answer = omp_target_alloc(sizeof *answer, device);
#pragma omp target is_device_ptr(answer)
  *answer = 42;
  printf("%d\n", *answer);
  omp_target_free(answer, device);
}
