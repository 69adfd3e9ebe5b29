// How many threads a teams construct gets, on a clock that the test turns.
#include "backend/cpu/width.h"
#include "unit.h"

enum { THREADS = 4, FORK = 6000, SHORT_WORK = 500, LONG_WORK = 10000000, TRIP_COUNT = 100 };

static lt_cpu_device device;
static lt_cpu_kernel kernel;
static uint64_t now;

static int start_afresh(void **state) {
  (void)state;
  device = (lt_cpu_device){0};
  kernel = (lt_cpu_kernel){.device = &device};
  now += 1000000000;
  return 0;
}

static int launch(uint64_t trip_count, uint64_t work) {
  lt_cpu_launch running = {.kernel = &kernel, .trip_count = trip_count};
  lt_cpu_share share = lt_cpu_share_take(&running, THREADS, now);
  running.work = share.threads > 1 ? work : 0;
  now += share.threads > 1 ? FORK + work / (uint64_t)share.threads : work;
  lt_cpu_share_return(&running, share, now);
  return share.threads;
}

static int launches_until_alone(uint64_t trip_count, uint64_t work) {
  for (int count = 0; count < 100000; count++)
    if (launch(trip_count, work) == 1) return count;
  return -1;
}

UNIT_TEST(a_short_loop_runs_alone_until_it_grows) {
  assert_in_range(launches_until_alone(TRIP_COUNT, SHORT_WORK), 10, 100);
  assert_int_equal(launch(TRIP_COUNT, SHORT_WORK), 1);
  assert_int_equal(launch(3 * (uint64_t)TRIP_COUNT, LONG_WORK), THREADS);
}

UNIT_TEST(a_mistake_is_paid_off_before_the_next) {
  launches_until_alone(TRIP_COUNT, SHORT_WORK);
  assert_int_equal(launch(TRIP_COUNT, LONG_WORK), 1);
  assert_in_range(launches_until_alone(TRIP_COUNT, SHORT_WORK), LONG_WORK / FORK,
                  2 * LONG_WORK / FORK);
}

UNIT_TEST(other_kernels_keep_their_threads) {
  assert_int_equal(launches_until_alone(TRIP_COUNT, 2 * (uint64_t)FORK), -1);
  assert_int_equal(launches_until_alone(0, SHORT_WORK), -1);
  device.icvs.dynamic_is_forbidden = true;
  assert_int_equal(launches_until_alone(TRIP_COUNT, SHORT_WORK), -1);
}

UNIT_TEST(kernels_that_overlap_share_the_cores_for_a_while) {
  lt_cpu_launch other = {.kernel = &kernel};
  lt_cpu_share held = lt_cpu_share_take(&other, THREADS, now);
  assert_int_equal(launch(0, SHORT_WORK), THREADS / 2);
  lt_cpu_share_return(&other, held, now);
  assert_int_equal(launch(0, SHORT_WORK), THREADS / 2);
  now += 100000000;
  assert_int_equal(launch(0, SHORT_WORK), THREADS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(a_short_loop_runs_alone_until_it_grows, start_afresh),
      cmocka_unit_test_setup(a_mistake_is_paid_off_before_the_next, start_afresh),
      cmocka_unit_test_setup(other_kernels_keep_their_threads, start_afresh),
      cmocka_unit_test_setup(kernels_that_overlap_share_the_cores_for_a_while, start_afresh)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
