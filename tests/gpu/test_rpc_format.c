// printf for a device's format and arguments.
#include "kernel/llvm/rpc_format.h"
#include "unit.h"

#include <stdlib.h>

#define PACKED struct __attribute__((packed))

// `expected` is null if it is to fail. A string's device address is its address here.
static void check(const char *expected, const char *text, bool is_packed, const void *arguments,
                  size_t size) {
  char *result;
  size_t length;
  lt_rpc_format format = {.rest = text,
                          .is_packed = is_packed,
                          .arguments = {arguments, size},
                          .text = open_memstream(&result, &length)};
  for (uint64_t address; (address = lt_rpc_format_continue(&format));)
    lt_rpc_format_supply(&format, (const char *)address);
  fclose(format.text);
  assert_int_equal(format.has_failed, !expected);
  if (expected) assert_string_equal(result, expected);
  if (expected) assert_int_equal(lt_rpc_format_measure(text, is_packed), size);
  free(result);
}

UNIT_TEST(arguments_are_padded_unless_packed) {
  struct {
    int a;
    double b;
    int c;
    const char *d;
  } plain = {-1, 2.5, 'x', "four"};
  PACKED {
    int a;
    double b;
    int c;
    const char *d;
  }
  packed = {-1, 2.5, 'x', "four"};
  check("-1 2.50 x four%", "%d %.2f %c %s%%", false, &plain, sizeof plain);
  check("-1 2.50 x four%", "%d %.2f %c %s%%", true, &packed, sizeof packed);
}

UNIT_TEST(integers_have_the_width_of_their_modifier) {
  int narrow[] = {0x1ff, 0x1ffff, -1, 0x180};
  check("-1 65535 ffffffff -128", "%hhd %hu %x %w8d", true, narrow, sizeof narrow);
  long wide[] = {-5000000000, -1, 1L << 40, 8, 0x10};
  check("-5000000000 18446744073709551615 0X10000000000 10 0x10", "%ld %llu %#zX %jo %p", true,
        wide, sizeof wide);
  check("1.5e+00", "%.1Le", true, &(double){1.5}, sizeof(double));
}

UNIT_TEST(flags_widths_and_precisions_apply) {
  PACKED {
    int width, number, precision;
    const char *text, *none;
    int zeros;
  }
  arguments = {-4, 7, 2, "abc", NULL, 42};
  check("[7   ][   ab][(null)][+0042]", "[%*d][%5.*s][%s][%++0000+5d]", true, &arguments,
        sizeof arguments);
}

UNIT_TEST(bad_formats_do_no_harm) {
  PACKED {
    uint64_t device_pointer;
    int after;
  }
  arguments = {8, 3};
  check("ab3", "a%nb%d", true, &arguments, sizeof arguments);
  check("%ls 3", "%ls %d", true, &arguments, sizeof arguments);
  check("%y %1$s %m 100%", "%y %1$s %m 100%", true, NULL, 0);
  check("%-5.2l", "%-5.2l", true, NULL, 0);
  check(NULL, "%d %s", true, &arguments, sizeof(int));
  check(NULL, "%99999999999999999999d", true, &arguments, sizeof(int));
  check(NULL, "%*d", true, (int[]){INT32_MIN, 1}, 2 * sizeof(int));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(arguments_are_padded_unless_packed),
      cmocka_unit_test(integers_have_the_width_of_their_modifier),
      cmocka_unit_test(flags_widths_and_precisions_apply),
      cmocka_unit_test(bad_formats_do_no_harm),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
