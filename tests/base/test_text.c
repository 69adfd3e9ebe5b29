// Settings, source strings and JSON strings.
#include "base/json.h"
#include "base/parse.h"
#include "base/settings.h"
#include "base/source.h"
#include "unit.h"

#include <stdlib.h>

UNIT_TEST(sizes_are_read_as_people_type_them) {
  const char *const same[] = {"67108864", "64M", " 64 m ", "64MB", "64MiB", "65536k", "64mib\r\n"};
  const char *const bad[] = {
      "", "M", "-1", "1.5G", "64X", "64iB", "64 M M", "99999999999T", "18446744073709551616"};
  uint64_t value;
  for (size_t i = 0; i < LT_COUNT_OF(same); i++) {
    assert_true(lt_parse_size(same[i], &value));
    assert_int_equal(value, 64 * LT_MIB);
  }
  for (size_t i = 0; i < LT_COUNT_OF(bad); i++) assert_false(lt_parse_size(bad[i], &value));
}

UNIT_TEST(switches_are_read_as_people_type_them) {
  const char *const words[] = {"0", "1", " OFF", "On ", "False", "TRUE", "no", "yEs"};
  uint64_t value;
  for (size_t i = 0; i < LT_COUNT_OF(words); i++) {
    assert_true(lt_parse_switch(words[i], &value));
    assert_int_equal(value, i % 2);
  }
  assert_false(lt_parse_switch("only", &value));
}

UNIT_TEST(a_bad_setting_is_named_and_keeps_its_default) {
  setenv("LIGHTER_CPU_DEVICES", "257", 1);
  setenv("LIGHTER_POOL_LIMIT", "1g", 1);
  assert_fails_with(lt_settings_load(),
                    "LIGHTER_CPU_DEVICES: '257' is not a whole number from 0 to 256");
  assert_int_equal(lt_setting_value(LT_SETTING_CPU_DEVICES), 4);
  assert_int_equal(lt_setting_value(LT_SETTING_POOL_LIMIT), LT_GIB);
}

UNIT_TEST(a_bad_value_gets_the_nearest_right_one) {
  const struct {
    lt_setting_id id;
    const char *typed, *meant;
  } cases[] = {{LT_SETTING_ISOLATED, " Ture", "true"},
               {LT_SETTING_ISOLATED, "enable", "on"},
               {LT_SETTING_ISOLATED, "y", "yes"},
               {LT_SETTING_ISOLATED, "perhaps", NULL},
               {LT_SETTING_DEVICES, "cpu, cdua", "cuda"},
               {LT_SETTING_DEVICES, "AMD", "hsa"},
               {LT_SETTING_DEVICES, ",", NULL},
               {LT_SETTING_MPI, "Open-MPI", "openmpi"},
               {LT_SETTING_CPU_DEVICES, "300", "256"},
               {LT_SETTING_CPU_DEVICES, "4.0", "4"},
               {LT_SETTING_COPY_THREADS, "-2", "1"},
               {LT_SETTING_CPU_DEVICES, "many", NULL},
               {LT_SETTING_POOL_LIMIT, "64 megs", "64M"},
               {LT_SETTING_POOL_LIMIT, "1.5G", "1536M"},
               {LT_SETTING_POOL_LIMIT, "0.5 KiB", "512B"},
               {LT_SETTING_POOL_LIMIT, "1,500M", NULL}};
  for (size_t i = 0; i < LT_COUNT_OF(cases); i++) {
    uint64_t value;
    char meant[16] = "";
    lt_status status = lt_setting_parse(&lt_settings[cases[i].id], cases[i].typed, &value);
    assert_non_null(status);
    const char *question = strstr(lt_status_text(status), "did you mean '");
    if (question) assert_int_equal(sscanf(question, "did you mean '%15[^']", meant), 1);
    assert_string_equal(meant, cases[i].meant ? cases[i].meant : "");
    if (question) assert_ok(lt_setting_parse(&lt_settings[cases[i].id], meant, &value));
    lt_status_free(status);
  }
}

#define assert_label(label, wanted)                                                                \
  do {                                                                                             \
    lt_label kept = label;                                                                         \
    assert_string_equal(kept.text, wanted);                                                        \
  } while (0)

UNIT_TEST(source_strings_give_the_line_and_the_variable) {
  assert_label(lt_source_position(";dir/heat.c;main;12;3;;"), "dir/heat.c:12");
  assert_label(lt_source_position(";unknown;unknown;0;0;;"), "");
  assert_label(lt_source_position(NULL), "");
  assert_label(lt_source_position(";cut"), "cut:");
  assert_label(lt_source_expression(";a[0:n];heat.c;4;9;;"), "a[0:n]");
  assert_label(lt_source_expression(";s.f;heat.c;4;9;;"), "s.f");
  assert_label(lt_source_expression(";heat.F90;grid;4;9;;"), "grid");
  assert_label(lt_source_describe(";x;heat.c;4;9;;", 0x10, 8), "'x' (8 bytes at 0x10)");
  assert_label(lt_source_expression(";/src/heat.for;t(1:int(2.5));4;9;;"), "t(1:int(2.5))");
  assert_label(lt_source_position(";FIRModule;step;12;3;;"), "step:12");
  assert_label(lt_source_describe(";/src/heat.f90;t;4;9;;", 0x10, 8),
               "'t' (8 bytes at 0x10, named at heat.f90:4)");
  assert_label(lt_source_describe(NULL, 0x10, 8), "8 bytes at 0x10");
}

UNIT_TEST(any_text_stays_one_json_string) {
  char *written = NULL;
  size_t size;
  FILE *out = open_memstream(&written, &size);
  lt_json_string(out, "a\"\\\n\xc3\xa9\xff\xc0\x80\xe2\x82");
  fclose(out);
  assert_string_equal(written, "\"a\\\"\\\\\\u000a\xc3\xa9\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\"");
  free(written);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sizes_are_read_as_people_type_them),
      cmocka_unit_test(switches_are_read_as_people_type_them),
      cmocka_unit_test(a_bad_setting_is_named_and_keeps_its_default),
      cmocka_unit_test(a_bad_value_gets_the_nearest_right_one),
      cmocka_unit_test(source_strings_give_the_line_and_the_variable),
      cmocka_unit_test(any_text_stays_one_json_string)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
