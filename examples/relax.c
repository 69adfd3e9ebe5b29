// Solves Poisson's equation on a grid by Jacobi relaxation, in two ways that give the same result.
//
//   lighter profile -- ./relax          each sweep maps its own arrays
//   lighter profile -- ./relax hoisted  follows the profile's advice
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1024, CELLS = N * N, STEPS = 100 };

static void sweep(const double *source, const double *u, double *next) {
#pragma omp target teams distribute parallel for map(source[0 : CELLS], u[0 : CELLS],              \
                                                         next[0 : CELLS])
  for (int row = 1; row < N - 1; row++)
    for (int i = row * N + 1; i < (row + 1) * N - 1; i++)
      next[i] = (u[i - N] + u[i + N] + u[i - 1] + u[i + 1] + source[i]) / 4;
}

static void relax(const double *source, double *u, double *spare) {
  for (int step = 0; step < STEPS; step++) {
    sweep(source, u, spare);
    sweep(source, spare, u);
  }
}

int main(int argc, char **argv) {
  double *source = calloc(CELLS, 3 * sizeof *source);
  if (!source) return EXIT_FAILURE;
  double *u = source + CELLS, *spare = u + CELLS;
  for (int i = 0; i < CELLS; i++) source[i] = i % 7;

  if (argc > 1 && strcmp(argv[1], "hoisted") == 0) {
#pragma omp target data map(to : source[0 : CELLS], spare[0 : CELLS]) map(tofrom : u[0 : CELLS])
    relax(source, u, spare);
  } else {
    relax(source, u, spare);
  }

  printf("the centre is %.3f\n", u[CELLS / 2 + N / 2]);
  free(source);
}
