// Counts the points of the Mandelbrot set on every device there is, each taking every Nth row.
// Unchanged, it uses a whole MPI job: mpirun -n 9 lighter run --cluster -- ./mandelbrot
#include <omp.h>
#include <stdio.h>

enum { SIDE = 1000, STEPS = 2000 };

static int is_inside(double real, double imaginary) {
  double x = 0, y = 0;
  int step = 0;
  for (; step < STEPS && x * x + y * y <= 4; step++) {
    double next_x = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next_x;
  }
  return step == STEPS;
}

int main(void) {
  int devices = omp_get_num_devices();
  long total = 0;
  if (!devices) return 1;
  double start = omp_get_wtime();
#pragma omp parallel for num_threads(devices) reduction(+ : total)
  for (int device = 0; device < devices; device++) {
    long count = 0;
#pragma omp target teams distribute parallel for device(device) reduction(+ : count)
    for (int row = device; row < SIDE; row += devices)
      for (int column = 0; column < SIDE; column++)
        count += is_inside(-2 + 2.5 * column / SIDE, -1.25 + 2.5 * row / SIDE);
    total += count;
  }
  printf("area %.4f in %.3f s on %d devices\n", 6.25 * (double)total / SIDE / SIDE,
         omp_get_wtime() - start, devices);
  return 0;
}
