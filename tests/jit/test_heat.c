// Which arguments a variant fixes, and when it is worth compiling.
#include "jit/heat.h"
#include "unit.h"

#define MILLISECONDS(count) ((count) * UINT64_C(1000000))

// Of a kernel with an int and a double.
static struct lt_heat_record *launch(lt_heat *heat, uintptr_t bound, uintptr_t step) {
  static const uint64_t used_bits[] = {UINT32_MAX, UINT64_MAX};
  return lt_heat_add(heat, (lt_arguments){(uintptr_t[]){bound, step}, used_bits}, MILLISECONDS(1));
}

UNIT_TEST(an_argument_that_keeps_changing_is_left_open) {
  lt_heat heat = {.steady = 3};
  for (uintptr_t step = 0; step < LT_HEAT_MOST_VALUES; step++)
    assert_int_equal(launch(&heat, 7, step)->values.fixed, 3);
  launch(&heat, 7, 100);
  const struct lt_heat_record *record = launch(&heat, UINT64_C(0xbad00000007), 101);
  assert_int_equal(record->values.fixed, 1);
  assert_int_equal(record->values.values[0], 7);
  assert_int_equal(record->spent_ns, MILLISECONDS(2));
  for (uintptr_t bound = 1; bound < LT_HEAT_MOST_VALUES; bound++)
    assert_non_null(launch(&heat, bound, 0));
  assert_null(launch(&heat, 8, 0));
}

static void assert_needs(uint64_t spent_ns, size_t bitcode_size, unsigned variant_count) {
  struct lt_heat_record record = {.launches = 3, .spent_ns = spent_ns};
  assert_true(lt_heat_is_enough(&record, bitcode_size, variant_count));
  record.spent_ns--;
  assert_false(lt_heat_is_enough(&record, bitcode_size, variant_count));
  record = (struct lt_heat_record){.launches = 2, .spent_ns = UINT64_MAX};
  assert_false(lt_heat_is_enough(&record, bitcode_size, variant_count));
}

UNIT_TEST(later_variants_and_larger_images_need_more) {
  assert_needs(MILLISECONDS(10), 1000, 0);
  assert_needs(MILLISECONDS(40), 1000, 1);
  assert_needs(MILLISECONDS(640), 1000, 3);
  assert_needs(MILLISECONDS(640), 1000, 100);
  assert_needs(MILLISECONDS(4000), 1000000, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(an_argument_that_keeps_changing_is_left_open),
                                     cmocka_unit_test(later_variants_and_larger_images_need_more)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
