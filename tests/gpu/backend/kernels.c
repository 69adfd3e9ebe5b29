// Grids, reductions and what a kernel knows of its device.
#include "body.h"

typedef struct {
  int teams, threads;
} shape;

static void note(shape *seen) {
  if (omp_get_team_num() == 0 && omp_get_thread_num() == 0)
    *seen = (shape){omp_get_num_teams(), omp_get_num_threads()};
}

static void check_each_once(int *visits, int count) {
  for (int i = 0; i < count; i++) CHECK_EQUAL(visits[i], 1);
  memset(visits, 0, (size_t)count * sizeof *visits);
}

TEST(a_kernel_knows_its_device) {
  int number = -1, is_host = -1;
#pragma omp target map(from : number, is_host)
  number = omp_get_device_num(), is_host = omp_is_initial_device();
  CHECK(number == DEVICE && !is_host);
}

TEST(loops_of_every_length_are_covered) {
  static const int lengths[] = {1, 31, 33, 1000, 102400, 102401, 150000, 300000, 500001};
  int *visits = calloc(500001, sizeof *visits);
  for (size_t which = 0; which < sizeof lengths / sizeof *lengths; which++) {
    int length = lengths[which];
#pragma omp target teams distribute parallel for map(tofrom : visits[ : length])
    for (int i = 0; i < length; i++) visits[i]++;
    check_each_once(visits, length);
  }
  free(visits);
}

// On a CPU device, libomp loses a few KiB of its teams, however often this is repeated.
TEST(clauses_bound_a_combined_loop, .environment = "ASAN_OPTIONS=detect_leaks=0") {
  static int visits[5000];
  shape seen = {0};
#pragma omp target teams distribute parallel for num_teams(7) thread_limit(48) map(visits, seen)
  for (int i = 0; i < 5000; i++) visits[i]++, note(&seen);
  check_each_once(visits, 5000);
  CHECK(seen.teams >= 1 && seen.teams <= 7 && seen.threads >= 1 && seen.threads <= 48);
#pragma omp target teams distribute parallel for num_threads(5) map(visits, seen)
  for (int i = 0; i < 5000; i++) visits[i]++, note(&seen);
  check_each_once(visits, 5000);
  CHECK(seen.threads >= 1 && seen.threads <= 5);
}

TEST(limits_known_only_at_run_time_are_kept) {
  static int visits[5000];
  static const int limits[] = {1, 40, 100, 100000};
  for (size_t which = 0; which < sizeof limits / sizeof *limits; which++) {
    int limit = limits[which];
    shape seen = {0};
#pragma omp target teams distribute parallel for thread_limit(limit) map(visits, seen)
    for (int i = 0; i < 5000; i++) visits[i]++, note(&seen);
    check_each_once(visits, 5000);
    CHECK(seen.threads >= 1 && seen.threads <= limit);
  }
}

TEST(a_parallel_region_is_one_team) {
  int arrived = 0;
  shape seen = {0};
#pragma omp target parallel num_threads(6) map(arrived, seen)
  {
    note(&seen);
#pragma omp atomic
    arrived++;
  }
  CHECK(seen.teams == 1 && seen.threads <= 6 && arrived == seen.threads);
}

// The optimiser cannot see into this, so it leaves its callers in generic mode.
__attribute__((optnone, noinline)) static void count_alone(int *counter) {
  __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

TEST(serial_code_runs_once_in_each_team) {
  static int visits[40 * 70];
  int rows = 0;
  shape seen = {0};
#pragma omp target teams distribute map(visits, rows)
  for (int row = 0; row < 40; row++) {
    count_alone(&rows);
#pragma omp parallel for
    for (int column = 0; column < 70; column++) visits[row * 70 + column]++;
  }
  check_each_once(visits, 40 * 70);
  CHECK_EQUAL(rows, 40);
#pragma omp target teams num_teams(3) thread_limit(64) map(rows, seen)
  {
    count_alone(&rows);
#pragma omp parallel
    note(&seen);
  }
  CHECK(seen.teams <= 3 && rows == 40 + seen.teams && seen.threads >= 1 && seen.threads <= 64);
}

TEST(teams_without_a_loop_all_start) {
  int started = 0;
  shape seen = {0};
#pragma omp target teams map(started, seen)
  count_alone(&started), note(&seen);
  CHECK(started >= 1 && started == seen.teams);
}

TEST(reductions_join_all_teams_every_time) {
  for (long count = 10; count <= 1000000; count *= 300) {
    long sum = 5;
    double largest = -1;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(max : largest)
    for (long i = 0; i < count; i++) {
      sum += i;
      if ((double)i > largest) largest = (double)i;
    }
    CHECK(sum == 5 + count * (count - 1) / 2 && largest == (double)(count - 1));
  }
}

#if __clang_major__ >= 18
TEST(a_bare_kernel_gets_the_teams_that_it_asks_for) {
  int seen[6] = {0};
#pragma omp target teams ompx_bare num_teams(5) thread_limit(64) map(seen)
  seen[omp_get_team_num()] = omp_get_num_teams();
  // A CPU may have fewer.
  CHECK(seen[0] >= 1 && seen[0] <= 5);
  for (int i = 0; i < 6; i++) CHECK_EQUAL(seen[i], i < seen[0] ? seen[0] : 0);
}
#endif

// More than 48 KiB must be asked for specially on NVIDIA; 56 fit on AMD too.
static void use_team_memory(int cells) {
  long sums[2] = {0};
#pragma omp target teams distribute num_teams(2) ompx_dyn_cgroup_mem(cells * sizeof(int)) map(sums)
  for (int team = 0; team < 2; team++) {
    int *shared = llvm_omp_target_dynamic_shared_alloc();
#pragma omp parallel for
    for (int i = 0; i < cells; i++) shared[i] = team + 1;
    for (int i = 0; i < cells; i++) sums[team] += shared[i];
  }
  CHECK(sums[0] == cells && sums[1] == 2L * cells);
}

TEST(a_team_has_dynamic_shared_memory) { use_team_memory(256); }
TEST(a_team_has_much_dynamic_shared_memory) { use_team_memory(56 * 256); }
