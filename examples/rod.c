// Heat spreads along a rod from its middle. docs/getting-started.md ports this program.
#include <stdio.h>
#include <stdlib.h>

static void step(const double *k, const double *u, double *next, int n) {
#pragma omp parallel for
  for (int i = 1; i < n - 1; i++) next[i] = u[i] + k[i] * (u[i - 1] - 2 * u[i] + u[i + 1]);
}

int main(void) {
  int n = 100000;
  double *k = calloc(n, sizeof *k), *u = calloc(n, sizeof *u), *v = calloc(n, sizeof *v);
  if (!k || !u || !v) abort();
  for (int i = 0; i < n; i++) k[i] = 0.25;
  u[n / 2] = 1000;

  for (int t = 0; t < 100; t++) {
    step(k, u, v, n);
    step(k, v, u, n);
  }

  printf("the middle is at %.3f\n", u[n / 2]);
  free(k);
  free(u);
  free(v);
}
