// Kernels that gain from being compiled for this processor, and for these arguments. It is run as
// shapes.c is, but has only the device's side.
#include "scenario.h"

enum { ELEMENTS = 1 << 16 };
static volatile int elements = ELEMENTS; // as in real programs, the compiler does not know it
static double *x, *y, *z;

static void polynomial(void) {
  int n = elements;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int power = 0; power < 16; power++) sum = sum * (x[i] / 8) + power;
    z[i] = sum;
  }
}

static void filter(void) {
  int n = elements, taps = n >> 14;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n - taps; i++) {
    double sum = 0;
    for (int j = 0; j < taps; j++) sum += y[j] * x[i + j];
    z[i] = sum;
  }
}

static void collapsed(void) {
  int width = elements >> 8, height = elements / width;
#pragma omp target teams distribute parallel for simd collapse(2)
  for (int row = 1; row < height - 1; row++)
    for (int column = 1; column < width - 1; column++) {
      int i = row * width + column;
      z[i] = x[i - 1] + x[i + 1] + x[i - width] + x[i + width] - 4 * y[i];
    }
}

int main(int argc, char **argv) {
  if (argc == 1) return puts("polynomial\nfilter\ncollapsed") < 0;
  void (*shape)(void) = strcmp(argv[1], "polynomial") == 0  ? polynomial
                        : strcmp(argv[1], "filter") == 0    ? filter
                        : strcmp(argv[1], "collapsed") == 0 ? collapsed
                                                            : NULL;
  expect(shape != NULL, "no such shape");
  require_device();
  x = calloc(ELEMENTS, sizeof *x), y = calloc(ELEMENTS, sizeof *y), z = calloc(ELEMENTS, sizeof *z);
  expect(x && y && z, "no memory");
  for (int i = 0; i < ELEMENTS; i++) x[i] = i % 7, y[i] = i % 5;
  double time, total = 0;
#pragma omp target data map(to : x[ : ELEMENTS], y[ : ELEMENTS]) map(z[ : ELEMENTS])
  time = time_each(shape);
  for (int i = 0; i < ELEMENTS; i++) total += z[i] * (i % 13 + 1);
  return printf("%.0f %.12e\n", time, total) < 0;
}
