// Overheads of offloading with serial kernels. The image of this program never calls libomp.
#include "scenario.h"

// The whole process is timed, from outside.
static double startup(void) { return 0; }

// A kernel over eight arrays that are already on the device.
static void launch_resident(int launches) {
  enum { N = 64, APART = 2 * N };
  long *m = calloc(8, APART * sizeof *m);
  long *a = m, *b = a + APART, *c = b + APART, *d = c + APART;
  long *e = d + APART, *f = e + APART, *g = f + APART, *h = g + APART;
#pragma omp target data map(a[ : N], b[ : N], c[ : N], d[ : N], e[ : N], f[ : N], g[ : N], h[ : N])
  for (int i = 0; i < launches; i++) {
#pragma omp target
    a[0] += 1 + b[0] + c[0] + d[0] + e[0] + f[0] + g[0] + h[0];
  }
  expect(a[0] == launches, "resident sum");
  free(m);
}

static double resident(void) {
  enum { LAUNCHES = 100000 };
  double start = now();
  launch_resident(LAUNCHES);
  return (now() - start) / LAUNCHES;
}

static double threads(void) {
  enum { LAUNCHES = 50000 };
  int count = omp_get_num_procs();
#pragma omp parallel num_threads(count)
  launch_resident(10);
  double start = now();
#pragma omp parallel num_threads(count)
  launch_resident(LAUNCHES);
  return (now() - start) / LAUNCHES / count;
}

// Allocate, copy in, launch, copy out and free, four small arrays at a time.
static double transient(void) {
  enum { LAUNCHES = 50000 };
  long a[32] = {0}, b[32] = {1}, c[32] = {0}, d[32] = {0};
  double start = now();
  for (int i = 0; i < LAUNCHES; i++) {
#pragma omp target map(tofrom : a) map(to : b, c, d)
    a[0] += b[0] + c[0] + d[0];
  }
  double spent = now() - start;
  expect(a[0] == LAUNCHES, "transient sum");
  return spent / LAUNCHES;
}

// Launches on random members of a million live mappings.
static double table(void) {
  enum { LIVE = 1000000, LAUNCHES = 300000, STRIDE = 4 };
  long *pool = calloc(LIVE, STRIDE * sizeof *pool), total = 0;
  for (long i = 0; i < LIVE; i++) {
    long *p = pool + i * STRIDE;
#pragma omp target enter data map(to : p[ : 2])
  }
  unsigned long state = 1;
  double start = now();
  for (int i = 0; i < LAUNCHES; i++) {
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    long *p = pool + (state >> 33) % LIVE * STRIDE + 1;
#pragma omp target
    p[0]++;
  }
  double spent = now() - start;
  for (long i = 0; i < LIVE; i++) {
    long *p = pool + i * STRIDE;
#pragma omp target exit data map(from : p[ : 2])
    total += p[1];
  }
  expect(total == LAUNCHES, "table sum");
  free(pool);
  return spent / LAUNCHES;
}

typedef struct {
  int length;
  long *values;
} Row;
#pragma omp declare mapper(Row r) map(r, r.values[ : r.length])

// Deep copy through a user-defined mapper, per element.
static double deep_copy(int count) {
  Row *rows = malloc(count * sizeof *rows);
  for (int i = 0; i < count; i++) rows[i] = (Row){4, calloc(4, sizeof(long))};
  double start = now();
#pragma omp target map(tofrom : rows[ : count])
  for (int i = 0; i < count; i++) rows[i].values[3] = i;
  double spent = now() - start;
  for (int i = 0; i < count; i++) expect(rows[i].values[3] == i, "mapper value");
  for (int i = 0; i < count; i++) free(rows[i].values);
  free(rows);
  return spent / count;
}

static double mapper(void) { return deep_copy(3000); }
static double mapper_large(void) { return deep_copy(30000); }

// A column update of a matrix, per element. Unless it is `warm`, the host has never written the
// matrix, and the first round takes a page fault for each element.
static double column_update(int warm) {
  enum { N = 1024, ROUNDS = 200 };
  static double grid[N][N];
  double start, spent;
  if (warm) memset(grid, 0, sizeof grid);
#pragma omp target data map(to : grid)
  {
#pragma omp target
    for (int i = 0; i < N; i++) grid[i][0] = i;
    start = now();
    for (int r = 0; r < ROUNDS; r++) {
#pragma omp target update from(grid[0 : N][0 : 1])
    }
    spent = now() - start;
  }
  for (int i = 0; i < N; i++) expect(grid[i][0] == i, "strided value");
  return spent / ROUNDS / N;
}

static double strided(void) { return column_update(0); }
static double strided_warm(void) { return column_update(1); }

// A 64 MiB array mapped to and from the device again and again, per MiB.
static double bulk(void) {
  enum { MIB = 64, N = MIB << 17, ROUNDS = 8 };
  long *a = malloc(N * sizeof *a);
  for (long i = 0; i < N; i++) a[i] = i;
  double start = now();
  for (int r = 0; r < ROUNDS; r++) {
#pragma omp target map(tofrom : a[ : N])
    a[N - 1] += a[1];
  }
  double spent = now() - start;
  expect(a[N - 1] == N - 1 + ROUNDS && a[N / 2] == N / 2, "bulk value");
  free(a);
  return spent / ROUNDS / MIB;
}

int main(int argc, char **argv) {
  static const scenario scenarios[] = {{"startup", startup},
                                       {"resident", resident},
                                       {"threads", threads},
                                       {"transient", transient},
                                       {"table", table},
                                       {"mapper", mapper},
                                       {"mapper-large", mapper_large},
                                       {"strided", strided},
                                       {"strided-warm", strided_warm},
                                       {"bulk", bulk},
                                       {NULL, NULL}};
  return run_scenario(scenarios, argc, argv);
}
