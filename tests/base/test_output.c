// A report's file, beside another run that writes the same one.
#include "base/output.h"
#include "unit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { REPORTS = 1000 };

static char path[] = "/tmp/lighter-report-XXXXXX";
static atomic_bool is_done;

static lt_status write_report(int padding) {
  lt_output output = {.path = path};
  LT_TRY(lt_output_start(&output));
  fprintf(output.stream, "{\"version\": 1, \"program\": [%*s]}\n", padding, "");
  return lt_output_finish(&output, LT_OK);
}

static void *write_reports(__attribute__((unused)) void *unused) {
  lt_status status = LT_OK;
  for (int i = 0; i < REPORTS && !status; i++) status = write_report(i % 2 * 4000);
  is_done = true;
  return (void *)status;
}

UNIT_TEST(a_report_that_is_being_replaced_stays_known) {
  pthread_t writer;
  void *failure = NULL;
  lt_status status = LT_OK;
  assert_int_equal(close(mkstemp(path)), 0);
  assert_int_equal(pthread_create(&writer, NULL, write_reports, NULL), 0);
  while (!is_done && !status) status = lt_output_vet(path);
  pthread_join(writer, &failure);
  unlink(path);
  assert_ok(failure);
  assert_ok(status);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_report_that_is_being_replaced_stays_known)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
