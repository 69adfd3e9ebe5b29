// One mistake for each first argument, and none for "right".
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1000 };

static double use_every_kind_of_team(double *a) {
  double sum = 0;
#pragma omp target data map(a[0 : N])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) a[i] = i;
#pragma omp target teams distribute parallel for reduction(+ : sum) num_teams(37)
    for (int i = 0; i < N; i++) sum += a[N - 1 - i];
#pragma omp target parallel num_threads(3) map(sum)
    {
#pragma omp for
      for (int i = 0; i < N; i++) a[i] = 1;
#pragma omp for reduction(+ : sum) schedule(dynamic, 100)
      for (int i = 0; i < N; i++) sum += a[N - 1 - i];
#pragma omp critical
      sum++;
    }
    for (int turn = 0; turn < 3; turn++) {
#pragma omp target teams distribute parallel for nowait depend(inout : a[0])
      for (int i = 0; i < N; i++) a[(i + 300 * turn) % N]++;
    }
#pragma omp taskwait
  }
  return sum + a[0];
}

static void overrun(double *a, int count) {
#pragma omp target map(a[0 : count])
  a[count] = 1; // overrun
}

static void use_after_unmapping(double *a) {
  double *stale;
#pragma omp target data map(a[0 : N]) use_device_ptr(a)
  stale = a;
#pragma omp target is_device_ptr(stale)
  stale[1] = 1; // stale
}

static void forget_private(double *a) {
#pragma omp target teams distribute map(a[0 : N])
  for (int row = 0; row < 10; row++) {
    double square;
#pragma omp parallel for
    for (int i = row * 100; i < row * 100 + 100; i++) square = i * i, a[i] = square; // private
  }
}

static void forget_reduction(void) {
  double sum = 0;
#pragma omp target teams distribute map(sum)
  for (int i = 0; i < N; i++) sum += i; // reduction
}

static double spin(void) {
  double value = 0;
#pragma omp target map(value)
  for (int i = 0; i < 100000000; i++) value = value * 0.999 + 1; // spin
  return value;
}

int main(int argc, char **argv) {
  enum { LARGE = 1 << 19 };
  const char *what = argv[argc - 1];
  double *a = calloc(LARGE + 1, sizeof *a);
  int failed = 0;
  if (!strcmp(what, "right")) failed = use_every_kind_of_team(a) != N * (N - 1) / 2 + N + 3 + 4;
  if (!strcmp(what, "overrun")) overrun(a, 100);
  if (!strcmp(what, "large overrun")) overrun(a, LARGE);
  if (!strcmp(what, "stale")) use_after_unmapping(a);
  if (!strcmp(what, "private")) forget_private(a);
  if (!strcmp(what, "reduction")) forget_reduction();
  if (!strcmp(what, "spin")) failed = spin() < 1;
  free(a);
  return failed;
}
