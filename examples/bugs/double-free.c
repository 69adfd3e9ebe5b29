// Device memory is freed twice.
#include <omp.h>

int main(void) {
  int device = omp_get_default_device();
  double *work = omp_target_alloc(100 * sizeof *work, device);
  omp_target_free(work, device);
  omp_target_free(work, device);
}
