// Overheads and bandwidth on a GPU. Each scenario warms up and then repeats for a fixed time, since
// the runtimes and devices that it compares differ by orders of magnitude.
#include "scenario.h"

#include <dlfcn.h>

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

static void *pinned_by_openmp(size_t size) {
  return llvm_omp_target_alloc_host(size, omp_get_default_device());
}

// An offload has left the context current.
static void *pinned_by_cuda(size_t size) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW), *memory = NULL;
  void *function = driver ? dlsym(driver, "cuMemHostAlloc") : NULL;
  if (function) ((int (*)(void **, size_t, unsigned))function)(&memory, size, 0);
  return memory;
}

// For each MiB.
static double copy(void *(*allocate)(size_t), void (*step)(void)) {
  bulk = allocate(bulk_size);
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

static double pageable_to(void) { return copy(malloc, send); }
static double pageable_from(void) { return copy(malloc, fetch); }
static double pinned_to(void) { return copy(pinned_by_openmp, send); }
static double pinned_from(void) { return copy(pinned_by_openmp, fetch); }
static double cuda_pinned_to(void) { return copy(pinned_by_cuda, send); }

enum { REGIONS = 32 };
static unsigned long cells[REGIONS];
static long length = 1024; // of a kernel that keeps one of the GPU's threads busy

// Each step needs the one before, and the compiler knows no shorter way.
static unsigned long churn(unsigned long value, long count) {
  for (long i = 0; i < count; i++) value = (value ^ value >> 7) * 33 + 1;
  return value;
}

static void launch_blocking(void) {
  long count = length;
#pragma omp target
  cells[0] = churn(cells[0], count);
}

// Region i depends on region i - `width`.
static void launch_deferred(int regions, int width) {
  long count = length;
  for (int i = 0; i < regions; i++) {
    int own = i % width;
#pragma omp target nowait depend(inout : cells[own])
    cells[own] = churn(cells[own], count);
  }
#pragma omp taskwait
}

static void launch_one(void) { launch_deferred(1, 1); }
static void launch_independent(void) { launch_deferred(REGIONS, REGIONS); }
static void launch_chain(void) { launch_deferred(REGIONS, 1); }

// For each region, of which a step has that many.
static double time_regions(void (*step)(void), int regions, int width, long its_length) {
  length = its_length;
#pragma omp target enter data map(to : cells)
  step();
#pragma omp target update from(cells)
  for (int i = 0; i < width; i++)
    expect(cells[i] == churn(0, length * (regions / width)), "deferred value");
  return time_each(step) / regions;
}

// A GPU's thread takes about a millisecond for the long kernel.
enum { SHORT = 1, LONG = 100000 };
static double long_kernel(void) { return time_regions(launch_blocking, 1, 1, LONG); }
static double independent(void) { return time_regions(launch_independent, REGIONS, REGIONS, LONG); }
static double short_kernel(void) { return time_regions(launch_blocking, 1, 1, SHORT); }
static double chain(void) { return time_regions(launch_chain, REGIONS, 1, SHORT); }

// Not a time: the percentage of a core that the process uses while a kernel of 50 ms runs.
static double core_use(void (*step)(void)) {
#pragma omp target enter data map(to : cells)
  step();
  for (; repeat_for(0, step) < 50e6; length *= 2) {
  }
  double start = now();
  clock_t used = clock();
  time_each(step);
  return 100 * 1e9 * (double)(clock() - used) / CLOCKS_PER_SEC / (now() - start);
}

static double blocking_wait(void) { return core_use(launch_blocking); }
static double deferred_wait(void) { return core_use(launch_one); }

int main(int argc, char **argv) {
  static const scenario scenarios[] = {{"resident", resident},
                                       {"transient", transient},
                                       {"mapper", mapper},
                                       {"strided", strided},
                                       {"pageable-to", pageable_to},
                                       {"pageable-from", pageable_from},
                                       {"pinned-to", pinned_to},
                                       {"pinned-from", pinned_from},
                                       {"cuda-pinned-to", cuda_pinned_to},
                                       {"long-kernel", long_kernel},
                                       {"independent", independent},
                                       {"short-kernel", short_kernel},
                                       {"chain", chain},
                                       {"blocking-wait", blocking_wait},
                                       {"deferred-wait", deferred_wait},
                                       {NULL, NULL}};
  return run_scenario(scenarios, argc, argv);
}
