// The command's JSON, with values that Jansson would refuse or leave as they are.
#include "../../tools/lighter/json_writer.h"
#include "unit.h"

#include <string.h>

static char *document_of(json_t *value, bool is_in_html) {
  char *written = NULL;
  size_t size;
  lt_json_writer json = {
      .out = open_memstream(&written, &size), .is_dense = true, .is_in_html = is_in_html};
  lt_json_open(&json, NULL, "{");
  lt_json_put(&json, "v", value);
  assert_ok(lt_json_finish(&json));
  fclose(json.out);
  return written;
}

static void assert_written(json_t *value, bool is_in_html, const char *expected) {
  char *written = document_of(value, is_in_html);
  assert_string_equal(written, expected);
  free(written);
}

UNIT_TEST(any_bytes_stay_one_string) {
  assert_written(lt_json_text("\"\\\n\x1b\x7f\xc2\x9b\xe2\x80\xae\xff\xe2\x82<"), false,
                 "{\"v\": \"\\\"\\\\\\n\\u001B\\u007f\\u009B\\u202E\\uFFFD\\uFFFD\\uFFFD<\"}\n");
  assert_written(lt_json_text("</script>"), true, "{\"v\": \"\\u003c/script>\"}\n");
}

UNIT_TEST(counts_keep_all_their_bits_and_no_text_becomes_one) {
  assert_written(json_pack("[oooo]", lt_json_count(INT64_MAX), lt_json_count((uint64_t)1 << 63),
                           lt_json_text("\"\\u00001"), lt_json_count(UINT64_MAX)),
                 false,
                 "{\"v\": [9223372036854775807, 9223372036854775808, \"\\\"\\\\u00001\", "
                 "18446744073709551615]}\n");
}

UNIT_TEST(a_long_value_is_whole) {
  static char text[3 * BUFSIZ];
  for (size_t length = BUFSIZ - 4; length < sizeof text;
       length += length % BUFSIZ == 4 ? 8000 : 1) {
    memset(text, 'a', length);
    char *written = document_of(lt_json_text(text), false);
    assert_int_equal(strlen(written), length + strlen("{\"v\": \"\"}\n"));
    free(written);
  }
}

UNIT_TEST(a_part_that_could_not_be_made_fails_the_document) {
  lt_json_writer json = {.out = tmpfile()};
  lt_json_open(&json, NULL, "{");
  lt_json_put(&json, "v",
              LT_JSON_OBJECT({"a", lt_json_text("a")}, {"b", lt_json_append(json_array(), NULL)},
                             {NULL, LT_JSON_OBJECT({"c", lt_json_count(1)})}));
  lt_status status = lt_json_finish(&json);
  assert_non_null(status);
  lt_status_free(status);
  fclose(json.out);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_bytes_stay_one_string),
      cmocka_unit_test(counts_keep_all_their_bits_and_no_text_becomes_one),
      cmocka_unit_test(a_long_value_is_whole),
      cmocka_unit_test(a_part_that_could_not_be_made_fails_the_document)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
