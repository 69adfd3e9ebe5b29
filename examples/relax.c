// Solves Poisson's equation on a grid by Jacobi relaxation, in two ways that give the same result.
//
//   lighter profile -- ./relax          each sweep maps its own arrays
//   lighter profile -- ./relax hoisted  follows the profile's advice
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1024, SIZE = N * N, STEPS = 100 };

static void sweep(const double *f, const double *u, double *next) {
#pragma omp target teams distribute parallel for map(f[0 : SIZE], u[0 : SIZE], next[0 : SIZE])
  for (int row = 1; row < N - 1; row++)
    for (int i = row * N + 1; i < (row + 1) * N - 1; i++)
      next[i] = (u[i - N] + u[i + N] + u[i - 1] + u[i + 1] + f[i]) / 4;
}

static void relax(const double *f, double *u, double *spare) {
  for (int step = 0; step < STEPS; step++) {
    sweep(f, u, spare);
    sweep(f, spare, u);
  }
}

int main(int argc, char **argv) {
  double *f = calloc(SIZE, 3 * sizeof *f);
  if (!f) return EXIT_FAILURE;
  double *u = f + SIZE, *spare = u + SIZE;
  for (int i = 0; i < SIZE; i++) f[i] = i % 7;

  if (argc > 1 && strcmp(argv[1], "hoisted") == 0) {
#pragma omp target data map(to : f[0 : SIZE], spare[0 : SIZE]) map(tofrom : u[0 : SIZE])
    relax(f, u, spare);
  } else {
    relax(f, u, spare);
  }

  printf("the centre is %.3f\n", u[SIZE / 2 + N / 2]);
  free(f);
}
