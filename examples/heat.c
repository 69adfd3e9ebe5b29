// Solves the heat equation on a unit square whose edges are held at zero, on the default device,
// and checks the result against the exact solution. Usage: heat [POINTS_PER_SIDE [STEPS]]
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

// The time step in units of the squared grid spacing; the scheme is stable up to 1/4.
static const double ratio = 0.2;

static double initial(long row, long column, long side) {
  double spacing = 1.0 / (double)(side - 1);
  return sin(M_PI * spacing * (double)row) * sin(M_PI * spacing * (double)column);
}

static void step(const double *now, double *next, long side) {
#pragma omp target teams distribute parallel for
  for (long row = 1; row < side - 1; row++) {
    for (long at = row * side + 1; at < (row + 1) * side - 1; at++)
      next[at] = now[at] + ratio * (now[at - 1] + now[at + 1] + now[at - side] + now[at + side] -
                                    4 * now[at]);
  }
}

// Both grids stay on the device; only the result comes back.
static void solve(double *grid, double *spare, long side, long steps) {
#pragma omp target data map(tofrom : grid[0 : side * side]) map(to : spare[0 : side * side])
  for (long done = 0; done < steps; done += 2) {
    step(grid, spare, side);
    step(spare, grid, side);
  }
}

static int device_in_use(void) {
  int number = -1;
#pragma omp target map(from : number)
  number = omp_is_initial_device() ? -1 : omp_get_device_num();
  return number;
}

int main(int argc, char **argv) {
  long side = argc > 1 ? strtol(argv[1], NULL, 10) : 129;
  long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 4000;
  if (side < 3 || side > 30000 || steps < 2 || steps % 2) {
    fprintf(stderr, "usage: heat [POINTS_PER_SIDE (3 to 30000) [STEPS (even)]]\n");
    return 2;
  }
  double *grid = calloc(2 * (size_t)(side * side), sizeof *grid);
  if (!grid) {
    perror("heat");
    return 1;
  }
  for (long at = 0; at < side * side; at++) grid[at] = initial(at / side, at % side, side);

  int device = device_in_use();
  double start = omp_get_wtime();
  solve(grid, grid + side * side, side, steps);
  double seconds = omp_get_wtime() - start;

  // The initial shape only decays, and the scheme's error is of the order of the squared spacing.
  double spacing_squared = 1.0 / (double)((side - 1) * (side - 1)), error = 0;
  double decay = exp(-2 * M_PI * M_PI * ratio * spacing_squared * (double)steps);
  for (long at = 0; at < side * side; at++)
    error = fmax(error, fabs(grid[at] - decay * initial(at / side, at % side, side)));
  int is_right = error < spacing_squared;
  printf("%ld x %ld points, %ld steps in %.3f s on ", side, side, steps, seconds);
  if (device < 0) puts("the host");
  else printf("device %d of %d\n", device, omp_get_num_devices());
  printf("centre %.6f, largest error %.1e: %s\n", grid[side / 2 * side + side / 2], error,
         is_right ? "correct" : "WRONG");
  free(grid);
  return !is_right;
}
