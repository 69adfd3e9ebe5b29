// Overheads and bandwidth on a GPU. Each scenario warms up and then repeats for a fixed time, since
// the runtimes and devices that it compares differ by orders of magnitude.
#include "scenario.h"

enum { N = 64, ROWS = 3000, SIDE = 1024, BULK_MIB = 256 };

void *llvm_omp_target_alloc_host(size_t size, int device);

static long arrays[8][N], steps;

static void launch_resident(void) {
  long *a = arrays[0], *b = arrays[1], *c = arrays[2], *d = arrays[3];
  long *e = arrays[4], *f = arrays[5], *g = arrays[6], *h = arrays[7];
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(N)
  for (int i = 0; i < N; i++) a[i] += 1 + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i];
  steps++;
}

static double resident(void) {
  double each;
#pragma omp target data map(arrays)
  each = time_each(launch_resident);
  expect(arrays[0][N - 1] == steps, "resident sum");
  return each;
}

static void launch_transient(void) {
  long *a = arrays[0], *b = arrays[2], *c = arrays[4], *d = arrays[6];
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(N) map(a[ : N])         \
    map(to : b[ : N], c[ : N], d[ : N])
  for (int i = 0; i < N; i++) a[i] += 1 + b[i] + c[i] + d[i];
  steps++;
}

static double transient(void) {
  double each = time_each(launch_transient);
  expect(arrays[0][N - 1] == steps, "transient sum");
  return each;
}

typedef struct {
  int length;
  long *values;
} Row;
#pragma omp declare mapper(Row r) map(r, r.values[ : r.length])

static Row table[ROWS];

static void copy_deeply(void) {
  Row *rows = table;
#pragma omp target teams distribute parallel for map(tofrom : rows[ : ROWS])
  for (int i = 0; i < ROWS; i++) rows[i].values[3] += i;
  steps++;
}

static double mapper(void) {
  for (int i = 0; i < ROWS; i++) table[i] = (Row){4, calloc(4, sizeof(long))};
  double each = time_each(copy_deeply);
  for (int i = 0; i < ROWS; i++) expect(table[i].values[3] == i * steps, "mapper value");
  return each / ROWS;
}

static double grid[SIDE][SIDE];

static void update_column(void) {
#pragma omp target update from(grid[0 : SIDE][0 : 1])
}

static double strided(void) {
  for (int i = 0; i < SIDE; i++) grid[i][0] = i;
#pragma omp target enter data map(to : grid)
  memset(grid, 0, sizeof grid);
  double each = time_each(update_column);
  for (int i = 0; i < SIDE; i++) expect(grid[i][0] == i, "strided value");
  return each / SIDE;
}

static const size_t bulk_size = (size_t)BULK_MIB << 20;
static char *bulk;

static void send(void) {
#pragma omp target update to(bulk[ : bulk_size])
}

static void fetch(void) {
#pragma omp target update from(bulk[ : bulk_size])
}

// For each MiB.
static double copy(int is_pinned, void (*step)(void)) {
  bulk = is_pinned ? llvm_omp_target_alloc_host(bulk_size, omp_get_default_device())
                   : malloc(bulk_size);
  expect(bulk != NULL, "host memory");
  memset(bulk, 7, bulk_size);
#pragma omp target enter data map(alloc : bulk[ : bulk_size])
  send();
  double each = time_each(step);
  bulk[0] = bulk[bulk_size - 1] = 0;
  fetch();
  expect(bulk[0] == 7 && bulk[bulk_size - 1] == 7, "bulk value");
  return each / BULK_MIB;
}

static double pageable_to(void) { return copy(0, send); }
static double pageable_from(void) { return copy(0, fetch); }
static double pinned_to(void) { return copy(1, send); }
static double pinned_from(void) { return copy(1, fetch); }

int main(int argc, char **argv) {
  static const scenario scenarios[] = {
      {"resident", resident},   {"transient", transient},     {"mapper", mapper},
      {"strided", strided},     {"pageable-to", pageable_to}, {"pageable-from", pageable_from},
      {"pinned-to", pinned_to}, {"pinned-from", pinned_from}, {NULL, NULL}};
  return run_scenario(scenarios, argc, argv);
}
