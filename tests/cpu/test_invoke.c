// The call of a kernel, which is written in assembly for each processor.
#include "backend/cpu/invoke.h"
#include "unit.h"

#include <execinfo.h>

enum { MOST = 24, MOST_FRAMES = 64 };

static uintptr_t received[MOST];
static size_t expected_count;
static uintptr_t frame;
static int depth;

// Both conventions pass these as they do fixed arguments.
static void receive(uintptr_t first, ...) {
  va_list rest;
  va_start(rest, first);
  received[0] = first;
  for (size_t i = 1; i < expected_count; i++) received[i] = va_arg(rest, uintptr_t);
  va_end(rest);
  frame = (uintptr_t)__builtin_frame_address(0);
}

static LT_NOINLINE void measure_depth(void) {
  void *frames[MOST_FRAMES];
  depth = backtrace(frames, MOST_FRAMES);
}

UNIT_TEST(any_number_of_arguments_arrives_on_an_aligned_stack) {
  uintptr_t sent[MOST];
  for (expected_count = 1; expected_count <= MOST; expected_count++) {
    for (size_t i = 0; i < MOST; i++) sent[i] = ~(uintptr_t)(100 * expected_count + i);
    lt_cpu_invoke((void *)receive, sent, expected_count);
    assert_memory_equal(received, sent, expected_count * sizeof *sent);
    assert_int_equal(frame % 16, 0);
  }
}

UNIT_TEST(an_unwinder_gets_past_it) {
  uintptr_t sent[MOST] = {0};
  measure_depth();
  int direct = depth;
  for (size_t count = 0; count <= MOST; count++) {
    lt_cpu_invoke((void *)measure_depth, count ? sent : NULL, count);
    assert_int_equal(depth, direct + 1);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_number_of_arguments_arrives_on_an_aligned_stack),
      cmocka_unit_test(an_unwinder_gets_past_it)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
