// How many threads run a league, on a clock that the test turns.
#include "backend/cpu/width.h"
#include "unit.h"

enum { THREADS = 4, FORK = 6000, TRIP_COUNT = 100 };
enum { SHORT_WORK = 500, MEDIUM_WORK = 400000, LONG_WORK = 10000000, TIME_SLICE = 10000000 };

static lt_cpu_device device;
static lt_cpu_kernel kernel;
static uint64_t now, fork_cost;
static int last_pieces;

static int start_afresh(void **state) {
  (void)state;
  device = (lt_cpu_device){0};
  kernel = (lt_cpu_kernel){.device = &device};
  now += 1000000000;
  fork_cost = FORK;
  return 0;
}

static int launch(uint64_t trip_count, uint64_t work) {
  lt_cpu_loop_launch running = {.kernel = &kernel, .trip_count = trip_count};
  lt_cpu_share share = lt_cpu_share_take(running, THREADS, THREADS, now);
  now += share.members > 1 ? fork_cost + work / (uint64_t)share.members : work;
  lt_cpu_share_return(running, share, share.members > 1 ? work : 0, now);
  last_pieces = share.pieces;
  return share.members;
}

static int launches_until(int members, uint64_t trip_count, uint64_t work) {
  for (int count = 0; count < 100000; count++)
    if (launch(trip_count, work) == members) return count;
  return -1;
}

UNIT_TEST(a_short_loop_runs_alone_until_it_grows) {
  assert_in_range(launches_until(1, TRIP_COUNT, SHORT_WORK), 1, 10);
  assert_int_equal(launches_until(THREADS, TRIP_COUNT, SHORT_WORK), -1);
  assert_int_equal(launch(4 * (uint64_t)TRIP_COUNT, LONG_WORK), THREADS);
  assert_int_equal(launch(TRIP_COUNT, SHORT_WORK), 1);
}

UNIT_TEST(a_mistake_is_paid_off_before_the_next) {
  launches_until(1, TRIP_COUNT, SHORT_WORK);
  assert_int_equal(launch(TRIP_COUNT, LONG_WORK), 1);
  assert_in_range(launches_until(1, TRIP_COUNT, SHORT_WORK), LONG_WORK / FORK,
                  2 * LONG_WORK / FORK);
}

UNIT_TEST(other_kernels_keep_their_threads) {
  assert_int_equal(launches_until(1, TRIP_COUNT, 2 * (uint64_t)FORK), -1);
  assert_int_equal(launches_until(1, 0, SHORT_WORK), -1);
  device.icvs.dynamic_is_forbidden = true;
  assert_int_equal(launches_until(1, 16 * (uint64_t)TRIP_COUNT, SHORT_WORK), -1);
}

UNIT_TEST(one_stall_does_not_take_the_cores_from_a_kernel) {
  launches_until(1, TRIP_COUNT, MEDIUM_WORK);
  fork_cost = 3 * (uint64_t)TIME_SLICE;
  launch(TRIP_COUNT, MEDIUM_WORK);
  assert_int_equal(launch(TRIP_COUNT, MEDIUM_WORK), THREADS);
}

UNIT_TEST(on_a_busy_machine_a_kernel_runs_alone_and_afterwards_forks_again) {
  enum { LAUNCHES = 20000 };
  uint64_t start = now;
  fork_cost = TIME_SLICE;
  for (int i = 0; i < LAUNCHES; i++) launch(TRIP_COUNT, MEDIUM_WORK);
  assert_true(now - start < (uint64_t)LAUNCHES * MEDIUM_WORK / 10 * 11);
  fork_cost = FORK;
  assert_in_range(launches_until(THREADS, TRIP_COUNT, MEDIUM_WORK), 0, 1000);
  assert_int_equal(launches_until(1, TRIP_COUNT, MEDIUM_WORK), -1);
}

UNIT_TEST(only_a_long_loop_is_cut_into_pieces) {
  for (int i = 0; i < 3; i++) launch(TRIP_COUNT, 4 * (uint64_t)FORK);
  assert_int_equal(last_pieces, 1);
  for (int i = 0; i < 2; i++) launch(TRIP_COUNT, LONG_WORK);
  assert_int_equal(last_pieces, LT_CPU_PARTS_PER_THREAD);
}

UNIT_TEST(kernels_that_overlap_share_the_cores_for_a_while) {
  lt_cpu_loop_launch other = {.kernel = &kernel};
  lt_cpu_share held = lt_cpu_share_take(other, THREADS, THREADS, now);
  assert_int_equal(launch(0, SHORT_WORK), THREADS / 2);
  lt_cpu_share_return(other, held, 0, now);
  assert_int_equal(launch(0, SHORT_WORK), THREADS / 2);
  now += 100000000;
  assert_int_equal(launch(0, SHORT_WORK), THREADS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(a_short_loop_runs_alone_until_it_grows, start_afresh),
      cmocka_unit_test_setup(a_mistake_is_paid_off_before_the_next, start_afresh),
      cmocka_unit_test_setup(other_kernels_keep_their_threads, start_afresh),
      cmocka_unit_test_setup(one_stall_does_not_take_the_cores_from_a_kernel, start_afresh),
      cmocka_unit_test_setup(on_a_busy_machine_a_kernel_runs_alone_and_afterwards_forks_again,
                             start_afresh),
      cmocka_unit_test_setup(only_a_long_loop_is_cut_into_pieces, start_afresh),
      cmocka_unit_test_setup(kernels_that_overlap_share_the_cores_for_a_while, start_afresh)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
