// Leagues on the CPU device: who runs the teams, what they are told, and their reductions.
#include "harness.h"

#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOUR_THREADS "OMP_NUM_THREADS=4 OMP_DYNAMIC=false"

enum { N = 1000 };

static int distinct(const int *values, int count) {
  int found = 0;
  for (int i = 0; i < count; i++) {
    int first = 0;
    while (values[first] != values[i]) first++;
    found += first == i;
  }
  return found;
}

TEST(every_form_of_loop_gets_all_the_threads, .environment = FOUR_THREADS) {
  int threads[N], teams = 0;
#pragma omp target teams distribute map(threads)
  for (int i = 0; i < N; i++) threads[i] = gettid();
  CHECK_EQUAL(distinct(threads, N), 4);
#pragma omp target teams distribute parallel for schedule(static, 1) map(threads)
  for (int i = 0; i < N; i++) threads[i] = gettid();
  CHECK_EQUAL(distinct(threads, N), 4);
#pragma omp target teams distribute parallel for num_teams(500) thread_limit(128) map(threads)
  for (int i = 0; i < N; i++) threads[i] = gettid();
  CHECK_EQUAL(distinct(threads, N), 4);
#pragma omp target teams map(threads, teams)
#pragma omp parallel num_threads(256)
  {
    int first = omp_get_team_num() * omp_get_num_threads() + omp_get_thread_num();
    for (int i = first; i < N; i += omp_get_num_teams() * omp_get_num_threads())
      threads[i] = gettid();
    if (first == 0) teams = omp_get_num_teams();
  }
  CHECK(distinct(threads, N) == 4 && teams == 4);
}

TEST(fewer_iterations_than_threads_leave_the_rest_to_inner_loops, .environment = FOUR_THREADS) {
  for (int rows = 1; rows <= 2; rows++) {
    int threads[2][N] = {0}, widths[2] = {0};
#pragma omp target teams distribute map(threads)
    for (int row = 0; row < rows; row++) {
#pragma omp parallel for
      for (int i = 0; i < N; i++) threads[row][i] = gettid();
    }
    for (int row = 0; row < rows; row++) CHECK_EQUAL(distinct(threads[row], N), 4 / rows);
#pragma omp target teams distribute parallel for map(widths)
    for (int row = 0; row < rows; row++) widths[row] = omp_get_num_threads();
    for (int row = 0; row < rows; row++) CHECK_EQUAL(widths[row], 1);
  }
}

static int threads_of_one_team(void) {
  int threads[N];
#pragma omp target teams distribute parallel for num_teams(1) map(threads)
  for (int i = 0; i < N; i++) threads[i] = i % 100 ? gettid() : gettid() + usleep(500);
  return distinct(threads, N);
}

// Under a sanitizer the image calls that library, which might ask about the team.
TEST(a_team_gives_up_threads_only_while_other_kernels_run, .environment = "OMP_NUM_THREADS=2",
     .skips_sanitizer = true) {
  int fewest = 2;
  for (int launch = 0; launch < 3; launch++) CHECK_EQUAL(threads_of_one_team(), 2);
  for (int round = 0; round < 100 && fewest > 1; round++) {
#pragma omp parallel for num_threads(2) reduction(min : fewest)
    for (int launch = 0; launch < 8; launch++) {
      int got = threads_of_one_team();
      fewest = got < fewest ? got : fewest;
    }
  }
  CHECK_EQUAL(fewest, 1);
}

TEST(one_team_is_the_default_again_if_the_environment_says_so,
     .environment = "OMP_NUM_THREADS=3 OMP_NUM_TEAMS=1") {
  int teams = 0, threads = 0;
#pragma omp target teams distribute parallel for map(teams, threads)
  for (int i = 0; i < N; i++)
    if (i == 0) teams = omp_get_num_teams(), threads = omp_get_num_threads();
  CHECK(teams == 1 && threads == 3);
}

static void check_limits(void) {
  static const int sizes[] = {1, 2, 3, 8, 100}, requests[] = {1, 2, 4, 5, 16, 64, 1024};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    for (size_t j = 0; j < 2 * sizeof requests / sizeof *requests; j++) {
      int request = requests[j / 2], asks_first = j % 2 != 0, wrong = 0;
#pragma omp target teams num_teams(sizes[i]) thread_limit(128) reduction(+ : wrong)
      {
        int before = 0, usual = 0, promised = 0;
#pragma omp parallel if (0)
        before = asks_first ? omp_get_thread_limit() : 0, promised = omp_get_max_threads();
#pragma omp parallel num_threads(request)
#pragma omp masked
        {
          int limit = omp_get_thread_limit();
          wrong += omp_get_dynamic() || (asks_first && limit != before) || limit > 128 ||
                   omp_get_num_threads() != (request < limit ? request : limit);
        }
#pragma omp parallel
#pragma omp masked
        usual = omp_get_num_threads();
        wrong += usual != promised;
      }
      CHECK_EQUAL(wrong, 0);
    }
  }
}

// libomp loses a few KiB of its teams, however often this is repeated.
#define LEAKY " ASAN_OPTIONS=detect_leaks=0"

TEST(a_request_gets_what_the_thread_limit_says, .environment = "OMP_NUM_THREADS=4" LEAKY) {
  check_limits();
}
TEST(also_under_a_limit_for_all_teams,
     .environment = "OMP_NUM_THREADS=4 OMP_THREAD_LIMIT=6" LEAKY) {
  check_limits();
}

enum { FORMS = 7, BINS = 3 };
static float terms[N];

static void add_up(int count, float sums[FORMS]) {
  float a = 0.1F, b = 0.1F, c = 0.1F, d = 0.1F, e = 0.1F, f = 0.1F, bins[BINS] = {0.1F};
#pragma omp target teams distribute parallel for reduction(+ : a)
  for (int i = 0; i < count; i++) a += terms[i];
#pragma omp target teams distribute reduction(+ : b) num_teams(97)
  for (int i = 0; i < count; i++) b += terms[i];
#pragma omp target teams distribute parallel for reduction(+ : c) schedule(dynamic, 3)
  for (int i = 0; i < count; i++) c += terms[i];
#pragma omp target parallel for reduction(+ : d) num_threads(3)
  for (int i = 0; i < count; i++) d += terms[i];
#pragma omp target parallel for reduction(+ : e) num_threads(6)
  for (int i = 0; i < count; i++) e += terms[i];
#pragma omp target teams distribute parallel for reduction(+ : f) num_teams(2) num_threads(2)
  for (int i = 0; i < count; i++) f += terms[i] * (float)(omp_get_num_threads() == 2);
#pragma omp target teams distribute parallel for reduction(+ : bins[ : BINS])
  for (int i = 0; i < count; i++) bins[i % BINS] += terms[i];
  memcpy(sums, (float[]){a, b, c, d, e, f, bins[0] + bins[1] + bins[2]}, FORMS * sizeof a);
}

static void check_repeats(int count, int launches, const float *first) {
  for (int launch = 0; launch < launches; launch++) {
    float sums[FORMS];
    add_up(count, sums);
    for (int i = 0; i < FORMS; i++) CHECK(sums[i] == first[i]);
  }
}

TEST(a_reduction_has_the_same_bits_whoever_runs_it, .environment = "OMP_NUM_THREADS=3") {
  for (int i = 0; i < N; i++) terms[i] = (i % 3 ? 1 : 1000.1F) / (float)(i + 1);
#pragma omp target data map(to : terms)
  for (int count = 200; count <= N; count += N - 200) {
    float first[FORMS];
    double exact = 0.1;
    for (int i = 0; i < count; i++) exact += terms[i];
    add_up(count, first);
    for (int i = 0; i < FORMS; i++) CHECK(first[i] > exact * 0.9999 && first[i] < exact * 1.0001);
    check_repeats(count, 60, first);
#pragma omp parallel num_threads(3)
    check_repeats(count, 10, first);
  }
}

TEST(any_number_of_teams_reduces_each_value_once, .environment = "OMP_NUM_THREADS=5") {
  for (int teams = 1; teams < 400; teams += 1 + teams / 4) {
    long sum = 7, most = -1;
#pragma omp target teams distribute num_teams(teams) reduction(+ : sum) reduction(max : most)
    for (int i = 0; i < 300; i++) {
      long row = 0;
#pragma omp parallel for reduction(+ : row)
      for (int j = 0; j < 3; j++) row += i;
      sum += row;
      most = row > most ? row : most;
    }
    CHECK(sum == 7 + 3 * 300 * 299 / 2 && most == 3L * 299);
  }
}

// Not a valid program, but one that is right with a single team.
TEST(a_reduction_that_names_only_the_inner_loop_loses_nothing, .environment = FOUR_THREADS) {
  long sum = 0;
#pragma omp target teams distribute map(sum)
  for (int i = 0; i < 200000; i++) {
#pragma omp parallel for reduction(+ : sum)
    for (int j = 0; j < 2; j++) sum++;
  }
  CHECK_EQUAL(sum, 400000);
}

TEST(teams_with_large_reduction_variables_fit_the_stack, .environment = FOUR_THREADS) {
  enum { LARGE = 3 << 20 };
  static char counts[LARGE];
  // NOLINTNEXTLINE(bugprone-narrowing-conversions): in the compiler's own combiner
#pragma omp target teams distribute num_teams(40) reduction(+ : counts)
  for (int i = 0; i < 80; i++) counts[i % 2 ? LARGE - 1 : 0]++;
  CHECK(counts[0] == 40 && counts[LARGE - 1] == 40 && counts[1] == 0);
}

#pragma omp begin declare target
__attribute__((noinline)) static int use_every_construct(int row) {
  int sum = 0, order = 0, copied = 0, last = 0, task_level = 0, threads = omp_get_max_threads();
#pragma omp parallel private(copied)
  {
#pragma omp single copyprivate(copied)
    copied = 5;
#pragma omp for schedule(dynamic, 2) ordered reduction(+ : sum) lastprivate(last)
    for (long i = 0; i < 4; i++) {
      sum += copied, last = (int)i;
#pragma omp ordered
      order = order * 4 + (int)i;
      if (row % 2) omp_set_num_threads(7); // the region becomes real in the middle of the loop
    }
#pragma omp for schedule(static, 1) reduction(+ : sum)
    for (int i = 0; i < 9; i++) sum += i;
#pragma omp masked filter(1)
    sum = -1000;
#pragma omp parallel if (row % 3)
#pragma omp single
#pragma omp task shared(task_level)
    task_level = omp_get_level() * 10 + omp_get_team_size(1);
  }
  return sum == 20 + 36 && order == 27 && last == 3 && task_level == 21 && omp_get_level() == 0 &&
         omp_get_max_threads() == threads;
}
#pragma omp end declare target

TEST(a_team_of_one_thread_has_every_construct, .environment = "OMP_NUM_THREADS=2") {
  int right = 0;
#pragma omp target teams distribute num_teams(6) thread_limit(1) reduction(+ : right)
  for (int row = 0; row < 36; row++) right += use_every_construct(row);
  CHECK_EQUAL(right, 36);
  CHECK(omp_get_level() == 0 && omp_get_max_threads() == 2);
}

TEST(a_region_may_have_many_captures, .environment = "OMP_NUM_THREADS=2") {
  long a = 1, b = 2, c = 4, d = 8, e = 16, f = 32, g = 64, h = 128, k = 256, m = 512, sums[4] = {0};
#pragma omp target teams distribute parallel for map(sums)
  for (int i = 0; i < 4; i++) sums[i] = a + b + c + d + e + f + g + h + k + m + i;
  for (int i = 0; i < 4; i++) CHECK_EQUAL(sums[i], 1023 + i);
}

#pragma omp begin declare target
__attribute__((noinline)) static int descend(int frames) {
  volatile char frame[1 << 16];
  frame[0] = frame[sizeof frame - 1] = 1;
  int below = frames ? descend(frames - 1) : 0;
  return below + frame[0];
}
#pragma omp end declare target

enum { DEEP = 1100 }; // 69 MiB, more than libomp gives a thread by itself

static void *descend_in_every_way(void *unused) {
  int sum = 0, deferred = 0;
#pragma omp target teams distribute reduction(+ : sum)
  for (int i = 0; i < 4; i++) sum += descend(DEEP - 1);
#pragma omp target parallel num_threads(2) reduction(+ : sum)
  sum += descend(DEEP - 1);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp target teams distribute reduction(+ : sum)
    for (int i = 0; i < 2; i++) sum += descend(DEEP - 1);
  }
#if __clang_major__ >= 16
#pragma omp target nowait map(deferred)
  deferred = descend(DEEP - 1) - DEEP;
  usleep(20000);
#pragma omp taskwait
#endif
  CHECK(sum == 8 * DEEP && deferred == 0);
  return unused;
}

TEST(every_team_has_the_stack_of_the_launching_thread, .environment = "OMP_NUM_THREADS=2") {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 100 << 20);
  CHECK(!pthread_create(&thread, &attributes, descend_in_every_way, NULL));
  pthread_join(thread, NULL);
}

TEST(omp_stacksize_reaches_a_kernel, .environment = "OMP_STACKSIZE=100m") {
  int depth = 0;
#pragma omp target map(depth)
  depth = descend(DEEP - 1);
  CHECK_EQUAL(depth, DEEP);
}
