// When a waiter yields and when it sleeps, under a made-up clock and scheduler.
#include "base/backoff.h"
#include "unit.h"

#include <sched.h>
#include <time.h>

enum { SECOND_NS = 1000000000, IDLE_YIELD_NS = 500, SLICE_NS = 3000000, WORK_NS = 20000 };

static uint64_t now_ns, yield_ns, yielded_ns;

int clock_gettime(__attribute__((unused)) clockid_t clock, struct timespec *now) {
  *now = (struct timespec){(time_t)(now_ns / SECOND_NS), (long)(now_ns % SECOND_NS)};
  return 0;
}

int sched_yield(void) {
  now_ns += yield_ns;
  yielded_ns += yield_ns;
  return 0;
}

static void pass_a_second_then_yield_for(uint64_t span) {
  now_ns += SECOND_NS;
  yield_ns = span;
  yielded_ns = 0;
}

static bool yields_before_it_blocks(void) {
  uint64_t before = yielded_ns;
  for (lt_backoff backoff = {0}; !lt_backoff_would_sleep(&backoff);) lt_backoff_wait(&backoff);
  now_ns += WORK_NS;
  return yielded_ns > before;
}

UNIT_TEST(one_slow_yield_changes_nothing) {
  pass_a_second_then_yield_for(SLICE_NS);
  assert_true(lt_try_yield());
  yield_ns = IDLE_YIELD_NS;
  for (int i = 0; i < 1000; i++) assert_true(yields_before_it_blocks());
}

UNIT_TEST(on_a_crowded_core_little_time_is_yielded) {
  pass_a_second_then_yield_for(SLICE_NS);
  for (uint64_t end = now_ns + SECOND_NS; now_ns < end;) yields_before_it_blocks();
  assert_in_range(yielded_ns, SLICE_NS, SECOND_NS / 20);
}

UNIT_TEST(yields_come_back_when_the_crowd_has_left) {
  pass_a_second_then_yield_for(SLICE_NS);
  assert_true(yields_before_it_blocks());
  assert_false(yields_before_it_blocks());
  pass_a_second_then_yield_for(IDLE_YIELD_NS);
  for (int i = 0; i < 1000; i++) assert_true(yields_before_it_blocks());
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(one_slow_yield_changes_nothing),
                                     cmocka_unit_test(on_a_crowded_core_little_time_is_yielded),
                                     cmocka_unit_test(yields_come_back_when_the_crowd_has_left)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
