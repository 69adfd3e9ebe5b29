#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct lt_failure {
  char text[1024];
  bool is_static; // a module has its own, so the address does not tell
};

static struct lt_failure out_of_memory = {"the host is out of memory", true};

lt_status lt_out_of_memory(void) { return &out_of_memory; }

lt_status lt_fail(const char *format, ...) {
  lt_status failure = malloc(sizeof *failure);
  if (!failure) return &out_of_memory;
  failure->is_static = false;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure->text, sizeof failure->text, format, arguments);
  va_end(arguments);
  return failure;
}

lt_status lt_status_wrap(lt_status cause, const char *format, ...) {
  char context[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context, sizeof context, format, arguments);
  va_end(arguments);
  lt_status wrapped = lt_fail("%s: %s", context, cause->text);
  if (wrapped == &out_of_memory) return cause;
  lt_status_free(cause);
  return wrapped;
}

const char *lt_status_text(lt_status failure) { return failure->text; }

// Where it is inlined, gcc warns that the static failure is freed.
LT_NOINLINE void lt_status_free(lt_status status) {
  if (status && !status->is_static) free(status);
}
