// cmocka, with the headers that it expects, and assertions on a status.
#ifndef LIGHTER_TESTS_UNIT_H
#define LIGHTER_TESTS_UNIT_H

#include "base/status.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define UNIT_TEST(name) static void name(__attribute__((unused)) void **state)

// The line is for tests/run.py.
#define SKIP_UNLESS(condition, reason)                                                             \
  do {                                                                                             \
    if (condition) break;                                                                          \
    print_message("skipped: %s: %s\n", __func__, reason);                                          \
    skip();                                                                                        \
  } while (0)

static inline void assert_ok(lt_status status) {
  if (status) fail_msg("%s", lt_status_text(status));
}

static inline void assert_fails_with(lt_status status, const char *text) {
  if (!status) fail_msg("it succeeded, instead of failing with '%s'", text);
  else if (!strstr(lt_status_text(status), text))
    fail_msg("'%s' lacks '%s'", lt_status_text(status), text);
  lt_status_free(status);
}

#endif
