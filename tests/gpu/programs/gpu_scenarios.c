// Programs whose effect on a stand-in driver is studied. Usage: SCENARIO [ROUNDS [SIZE]]
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *memory, int device);

static int rounds, size;

static bool resident(void) {
  long a[64] = {0}, b[64] = {1}, c[64] = {0}, d[64] = {0};
#pragma omp target data map(a, b, c, d)
  for (int i = 0; i < rounds; i++) {
#pragma omp target
    a[0] += b[0] + c[0] + d[0];
  }
  return a[0] == rounds;
}

static bool transient(void) {
  long a[32] = {0}, b[32] = {1}, c[32] = {0}, d[32] = {0};
  for (int i = 0; i < rounds; i++) {
#pragma omp target map(tofrom : a) map(to : b, c, d)
    a[0] += b[0] + c[0] + d[0];
  }
  return a[0] == rounds;
}

static bool reduction(void) {
  long sum = 0;
  for (int i = 0; i < rounds; i++) {
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int j = 0; j < 100; j++) sum += j;
  }
  return sum == 4950L * rounds;
}

typedef struct {
  int length;
  long *values;
} row;
#pragma omp declare mapper(row r) map(r, r.values[ : r.length])

static bool mapper(void) {
  int count = size, right = 0;
  row *rows = calloc(count, sizeof *rows);
  for (int i = 0; i < count; i++) rows[i] = (row){4, calloc(4, sizeof(long))};
  for (int round = 0; round < rounds; round++) {
#pragma omp target map(tofrom : rows[ : count])
    for (int i = 0; i < count; i++) rows[i].values[3] += i;
  }
  for (int i = 0; i < count; i++) right += rows[i].values[3] == (long)i * rounds;
  for (int i = 0; i < count; i++) free(rows[i].values);
  free(rows);
  return right == count;
}

static bool strided(void) {
  enum { N = 128 };
  static double grid[N][N];
#pragma omp target data map(to : grid)
  {
#pragma omp target
    for (int i = 0; i < N; i++) grid[i][0] = i;
    for (int round = 0; round < rounds; round++) {
#pragma omp target update from(grid[0 : N][0 : 1])
    }
  }
  return grid[N - 1][0] == N - 1;
}

static bool overlap(void) {
  int a = 1, b = 2;
#pragma omp target nowait map(a)
  a *= 10;
#pragma omp target nowait map(b)
  b *= 10;
#pragma omp taskwait
  return a + b == 30;
}

// All read one table, which the first of them maps.
static bool independent(void) {
  int *results = calloc((size_t)rounds, sizeof *results), table[2] = {3, 4};
  for (int i = 0; i < rounds; i++) {
#pragma omp target nowait map(to : table) map(from : results[i : 1])
    results[i] = table[i % 2] + i;
  }
#pragma omp taskwait
  bool is_right = true;
  for (int i = 0; i < rounds; i++) is_right &= results[i] == table[i % 2] + i;
  free(results);
  return is_right;
}

// Over SIZE numbers, each of which goes there and back.
static bool chain(void) {
  int *values = calloc((size_t)size, sizeof *values), last = size - 1;
  for (int i = 0; i < rounds; i++) {
#pragma omp target nowait map(values[ : size]) depend(inout : values)
    values[last]++;
  }
#pragma omp target enter data nowait map(to : values[ : size]) depend(inout : values)
#pragma omp target nowait depend(inout : values)
  values[last]++;
#pragma omp target exit data nowait map(from : values[ : size]) depend(inout : values)
#pragma omp taskwait
  bool is_right = values[last] == rounds + 1;
  free(values);
  return is_right;
}

// Each step needs the one before. With a SIZE above 1, a step is that many kernels side by side.
static bool resident_chain(void) {
  unsigned long rows[2][8] = {{0}}, expected = 0;
  int width = size < 8 ? size : 8;
#pragma omp target data map(rows)
  {
    for (int step = 0; step < rounds; step++)
      for (int i = 0; i < width; i++) {
        int from = step % 2, to = !from;
#pragma omp target nowait depend(in : rows[from][0], rows[from][width - 1])                        \
    depend(out : rows[to][i])
        rows[to][i] = rows[from][0] * 2 + rows[from][width - 1] + step;
      }
#pragma omp taskwait
  }
  for (int step = 0; step < rounds; step++) expected = expected * 3 + step;
  return rows[rounds % 2][0] == expected && rows[rounds % 2][width - 1] == expected;
}

// Each routine that ends in _async, ROUNDS times in a chain.
static bool async_routines(void) {
  enum { SIDE = 8 };
  int device = omp_get_default_device(), host = omp_get_initial_device(), failures = 0;
  char *memory = omp_target_alloc((size_t)SIDE * SIDE, device), seen[SIDE][SIDE] = {{0}}, mark = 99;
  size_t volume[] = {SIDE, 2}, offsets[] = {0, 0}, sides[] = {SIDE, SIDE};
  static omp_depend_t order; // clang 19 cannot parse OpenMP 5.2's way to destroy it
#pragma omp depobj(order) depend(inout : memory)
  for (int i = 1; i <= rounds; i++) {
    failures += !omp_target_memset_async(memory, i, (size_t)SIDE * SIDE, device, 1, &order);
    failures += !!omp_target_memcpy_async(memory, &mark, 1, SIDE, 0, device, host, 1, &order);
    failures += !!omp_target_memcpy_rect_async(seen, memory, 1, 2, volume, offsets, offsets, sides,
                                               sides, host, device, 1, &order);
  }
#pragma omp taskwait
  omp_target_free(memory, device);
  return !failures && seen[1][0] == mark && seen[SIDE - 1][1] == rounds && seen[0][2] == 0;
}

// The second kernel fails while the third is queued behind it.
static bool late_fault(void) {
  int *memory = omp_target_alloc(sizeof(int), omp_get_default_device());
  printf("%d\n", __LINE__ + 4);
  fflush(stdout);
  for (int i = 0; i < 3; i++) {
    int *place = i == 1 ? NULL : memory;
#pragma omp target nowait is_device_ptr(place) depend(inout : memory)
    *place = 1; // NOLINT(clang-analyzer-core.NullDereference)
  }
#pragma omp taskwait
  return false;
}

int counter = 5;
#pragma omp declare target(counter)

// A routine may report failure in place of stopping the program.
static bool routines(void) {
  enum { LARGE = 9 << 20 };
  int device = omp_get_default_device(), last = omp_get_num_devices() - 1;
  char *here = omp_target_alloc(LARGE, device), *there = omp_target_alloc(LARGE, last);
  char *pinned = llvm_omp_target_alloc_host(LARGE, device), *plain = calloc(1, LARGE);
  plain[LARGE - 1] = 7;
  bool has_failed = !here || !there || !pinned ||
                    omp_target_memcpy(here, plain, LARGE, 0, 0, device, omp_get_initial_device()) ||
                    !omp_target_memset(here, 3, 10, device) ||
                    omp_target_memcpy(there, here, LARGE, 0, 0, last, device) ||
                    omp_target_memcpy(pinned, there, LARGE, 0, 0, omp_get_initial_device(), last);
  bool is_right = has_failed || (pinned[9] == 3 && pinned[10] == 0 && pinned[LARGE - 1] == 7);
  if (has_failed) puts("a routine failed");
  omp_target_free(here, device);
  omp_target_free(there, last);
  llvm_omp_target_free_host(pinned, device);
  free(plain);
  return is_right;
}

// Something of everything, to reach most of the driver.
static bool tour(void) {
#pragma omp target
  counter++;
#pragma omp target update from(counter)
  return counter == 6 && transient() && reduction() && mapper() && strided() && routines() &&
         chain();
}

static bool tours_and_pauses(void) {
  bool is_right = true;
  for (int round = 0; round < rounds; round++) {
    is_right &= tour();
    for (int device = 0; device < omp_get_num_devices(); device++)
      is_right &= !omp_pause_resource(omp_pause_hard, device);
  }
  return is_right;
}

static bool fault(void) {
  int *nowhere = NULL;
  printf("%d\n", __LINE__ + 2);
  fflush(stdout);
#pragma omp target is_device_ptr(nowhere)
  *nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
  return false;
}

// The host must not be able to read what a kernel can.
static bool peek(void) {
  volatile int *on_device = omp_target_alloc(sizeof(int), omp_get_default_device());
  return *on_device;
}

// With 1 MiB held, it maps 6 MiB and lets that go, and then maps SIZE MiB.
static bool hunger(void) {
  size_t wanted = (size_t)size << 20;
  char *held = calloc(1, 1 << 20), *passing = calloc(6, 1 << 20), *huge = calloc(1, wanted);
#pragma omp target data map(to : held[ : 1 << 20])
  {
#pragma omp target map(alloc : passing[ : 6 << 20])
    passing[0] = 1;
#pragma omp target map(tofrom : huge[ : wanted])
    huge[wanted - 1] = 1;
  }
  bool is_right = huge[wanted - 1] == 1;
  free(held), free(passing), free(huge);
  return is_right;
}

static bool devices(void) {
  int is_host = -1;
#pragma omp target map(from : is_host)
  is_host = omp_is_initial_device();
  return printf("%d devices, ran on the %s\n", omp_get_num_devices(), is_host ? "host" : "device");
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    bool (*run)(void);
  } scenarios[] = {{"resident", resident},
                   {"transient", transient},
                   {"reduction", reduction},
                   {"mapper", mapper},
                   {"strided", strided},
                   {"overlap", overlap},
                   {"tour", tour},
                   {"fault", fault},
                   {"pauses", tours_and_pauses},
                   {"peek", peek},
                   {"hunger", hunger},
                   {"devices", devices},
                   {"independent", independent},
                   {"chain", chain},
                   {"resident_chain", resident_chain},
                   {"async_routines", async_routines},
                   {"late_fault", late_fault}};
  rounds = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
  size = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 10;
  for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
    if (strcmp(argv[1], scenarios[i].name) == 0) return scenarios[i].run() ? 0 : 3;
  return 2;
}
