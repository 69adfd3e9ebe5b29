// A mapping is ended as if it were an allocation.
#include <omp.h>

int main(void) {
  int device = omp_get_default_device();
  double u[100] = {0};
#pragma omp target data map(to : u)
  omp_target_free(omp_get_mapped_ptr(u, device), device);
}
