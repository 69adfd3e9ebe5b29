// The launch that real programs make: a short parallel loop over resident arrays.
#include "scenario.h"

enum { N = 256, WARM_UP = 1000, LAUNCHES = 30000 };

static void launch(long *a, const long *b, const long *c, int launches) {
  for (int l = 0; l < launches; l++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) a[i] += b[i] + c[i];
  }
}

// Threads that call this together start the timed part together.
static double teams(void) {
  long a[N] = {0}, b[N], c[N];
  double spent;
  for (int i = 0; i < N; i++) b[i] = i, c[i] = 1;
#pragma omp target data map(tofrom : a) map(to : b, c)
  {
    launch(a, b, c, WARM_UP);
#pragma omp barrier
    double start = now();
    launch(a, b, c, LAUNCHES);
#pragma omp barrier
    spent = now() - start;
    expect(a[0] == 0, "the device's own copy");
  }
  for (int i = 0; i < N; i++) expect(a[i] == (i + 1L) * (WARM_UP + LAUNCHES), "teams sum");
  return spent / LAUNCHES;
}

static double teams_threads(void) {
  int count = omp_get_num_procs();
  double slowest = 0;
#pragma omp parallel num_threads(count) reduction(max : slowest)
  slowest = teams();
  return slowest / count;
}

int main(int argc, char **argv) {
  static const scenario scenarios[] = {
      {"teams", teams}, {"teams-threads", teams_threads}, {NULL, NULL}};
  return run_scenario(scenarios, argc, argv);
}
