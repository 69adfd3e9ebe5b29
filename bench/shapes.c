// Kernels as GPU programmers write them, each beside the loop that they would write for the host.
// Usage: shapes SHAPE device|host. Prints nanoseconds for each call, the best of five rounds, and a
// checksum. With no arguments it lists the shapes.
#include "scenario.h"

#include <math.h>

enum { ELEMENTS = 1 << 16, COLUMNS = 64, CHAIN = 100, TILE = 256, ROUNDS = 5 };
static double total;

typedef void loop(const double *x, const double *y, double *z, int n);
#define LOOP(name) static void name(const double *x, const double *y, double *z, int n)

LOOP(triad) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) z[i] = x[i] + 3 * y[i];
}
LOOP(cyclic) {
#pragma omp target teams distribute parallel for schedule(static, 1)
  for (int i = 0; i < n; i++) z[i] = x[i] + 3 * y[i];
}
LOOP(gpu_sized) {
#pragma omp target teams distribute parallel for num_teams(n / 128) thread_limit(128)
  for (int i = 0; i < n; i++) z[i] = x[i] + 3 * y[i];
}
LOOP(host_triad) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) z[i] = x[i] + 3 * y[i];
}

LOOP(dot) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  total = sum;
}
LOOP(gpu_sized_dot) {
  double sum = 0;
#pragma omp target teams distribute parallel for num_teams(n / 128) thread_limit(128)              \
    reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  total = sum;
}
LOOP(host_dot) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  total = sum;
}

LOOP(rows) {
  int rows = n / COLUMNS, columns = n / rows;
#pragma omp target teams distribute
  for (int i = 0; i < rows; i++) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int j = 0; j < columns; j++) sum += x[i * columns + j] * y[j];
    z[i] = sum;
  }
}
LOOP(host_rows) {
  int rows = n / COLUMNS, columns = n / rows;
#pragma omp parallel for
  for (int i = 0; i < rows; i++) {
    double sum = 0;
    for (int j = 0; j < columns; j++) sum += x[i * columns + j] * y[j];
    z[i] = sum;
  }
}

LOOP(teams_only) {
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) z[i] = sin(x[i]);
}
LOOP(teams_loop) {
#pragma omp target teams loop
  for (int i = 0; i < n; i++) z[i] = sin(x[i]);
}
LOOP(host_sine) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) z[i] = sin(x[i]);
}

LOOP(collapsed) {
  int side = (int)sqrt(n);
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 1; i < side - 1; i++)
    for (int j = 1; j < side - 1; j++)
      z[i * side + j] =
          x[i * side + j - 1] + x[i * side + j + 1] + x[(i - 1) * side + j] + x[(i + 1) * side + j];
}
LOOP(host_collapsed) {
  int side = (int)sqrt(n);
#pragma omp parallel for collapse(2)
  for (int i = 1; i < side - 1; i++)
    for (int j = 1; j < side - 1; j++)
      z[i * side + j] =
          x[i * side + j - 1] + x[i * side + j + 1] + x[(i - 1) * side + j] + x[(i + 1) * side + j];
}

LOOP(by_hand) {
#pragma omp target teams thread_limit(256)
#pragma omp parallel num_threads(256)
  {
    int sharers = omp_get_num_teams() * omp_get_num_threads(), each = (n + sharers - 1) / sharers;
    int first = (omp_get_team_num() * omp_get_num_threads() + omp_get_thread_num()) * each;
    int end = first + each < n ? first + each : n;
    for (int i = first; i < end; i++) z[i] = x[i] + 3 * y[i];
  }
}

LOOP(tiles) {
#pragma omp target teams num_teams(n / TILE) thread_limit(TILE)
  {
    double tile[TILE];
#pragma omp parallel
    {
      int first = omp_get_team_num() * TILE;
#pragma omp for
      for (int i = 0; i < TILE; i++) tile[i] = x[first + i] * y[first + i];
#pragma omp for
      for (int i = 0; i < TILE; i++) z[first + i] = tile[i] + tile[TILE - 1 - i];
    }
  }
}
LOOP(host_tiles) {
#pragma omp parallel for
  for (int first = 0; first < n; first += TILE) {
    double tile[TILE];
    for (int i = 0; i < TILE; i++) tile[i] = x[first + i] * y[first + i];
    for (int i = 0; i < TILE; i++) z[first + i] = tile[i] + tile[TILE - 1 - i];
  }
}

LOOP(one_row) {
  int rows = n / ELEMENTS;
#pragma omp target teams distribute
  for (int row = 0; row < rows; row++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) z[i] = x[i] + 3 * y[i];
  }
}

LOOP(triangle) {
#pragma omp target teams distribute parallel for schedule(dynamic)
  for (int i = 0; i < n / 128; i++) {
    double sum = 0;
    for (int j = 0; j < 4 * i; j++) sum += x[j] * y[j];
    z[i] = sum;
  }
}
LOOP(host_triangle) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < n / 128; i++) {
    double sum = 0;
    for (int j = 0; j < 4 * i; j++) sum += x[j] * y[j];
    z[i] = sum;
  }
}

LOOP(interleaved) { triad(x, y, z, n), host_dot(x, y, z, n / 4); }
LOOP(host_interleaved) { host_triad(x, y, z, n), host_dot(x, y, z, n / 4); }

static void enqueue(const double *x, double *z, int n) {
  for (int link = 0; link < CHAIN; link++) {
#pragma omp target teams distribute parallel for nowait depend(inout : z[0])
    for (int i = 0; i < n; i++) z[i] = (link ? z[i] : 0) + x[i];
  }
#pragma omp taskwait
}
static void repeat(const double *x, double *z, int n) {
  for (int link = 0; link < CHAIN; link++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) z[i] = (link ? z[i] : 0) + x[i];
  }
}
LOOP(short_chain) { enqueue(x, z, n / 256); }
LOOP(host_short_chain) { repeat(x, z, n / 256); }
LOOP(long_chain) { enqueue(x, z, n); }
LOOP(host_long_chain) { repeat(x, z, n); }

LOOP(chain_in_single) {
#pragma omp parallel
#pragma omp single
  enqueue(x, z, n);
}

static const struct {
  const char *name;
  loop *on_device, *on_host;
} shapes[] = {{"triad", triad, host_triad},
              {"dot", dot, host_dot},
              {"collapsed", collapsed, host_collapsed},
              {"cyclic", cyclic, host_triad},
              {"teams-only", teams_only, host_sine},
              {"teams-loop", teams_loop, host_sine},
              {"rows", rows, host_rows},
              {"one-row", one_row, host_triad},
              {"gpu-sized", gpu_sized, host_triad},
              {"gpu-sized-dot", gpu_sized_dot, host_dot},
              {"by-hand", by_hand, host_triad},
              {"tiles", tiles, host_tiles},
              {"triangle", triangle, host_triangle},
              {"interleaved", interleaved, host_interleaved},
              {"short-chain", short_chain, host_short_chain},
              {"long-chain", long_chain, host_long_chain},
              {"chain-in-single", chain_in_single, host_long_chain}};

static void measure(loop *run, int is_on_device) {
  static volatile int elements = ELEMENTS; // as in real programs, the compiler does not know it
  double *x = calloc(ELEMENTS, sizeof *x), *y = calloc(ELEMENTS, sizeof *y);
  double *z = calloc(ELEMENTS, sizeof *z), best = INFINITY;
  expect(x && y && z, "no memory");
  for (int i = 0; i < ELEMENTS; i++) x[i] = i % 7, y[i] = i % 5;
#pragma omp target data map(to : x[ : ELEMENTS], y[ : ELEMENTS])                                   \
    map(z[ : ELEMENTS]) if (is_on_device)
  for (int round = 0; round < ROUNDS; round++) {
    int calls = 0;
    double start = now(), spent;
    do run(x, y, z, elements), calls++;
    while ((spent = now() - start) < 4e7);
    best = fmin(best, spent / calls);
  }
  for (int i = 0; i < ELEMENTS; i++) total += z[i] * (i % 13 + 1);
  printf("%.0f %.12e\n", best, total);
  free(x), free(y), free(z);
}

int main(int argc, char **argv) {
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    if (argc == 1) puts(shapes[i].name);
    if (argc != 3 || strcmp(argv[1], shapes[i].name) != 0) continue;
    int is_on_device = strcmp(argv[2], "device") == 0;
    if (is_on_device && !getenv("MAY_FALL_BACK")) require_device();
    measure(is_on_device ? shapes[i].on_device : shapes[i].on_host, is_on_device);
    return 0;
  }
  return argc != 1;
}
