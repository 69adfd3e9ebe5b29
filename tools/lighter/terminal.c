#include "terminal.h"

#include "base/utf8.h"

#include <stdlib.h>

void lt_terminal_print(FILE *out, const char *text) {
  for (const unsigned char *at = (const unsigned char *)text; *at;) {
    uint32_t code;
    size_t length = lt_utf8_decode(at, &code);
    if (!length || lt_utf8_is_control(code)) {
      fprintf(out, "\\x%02x", *at++);
      continue;
    }
    fwrite(at, 1, length, out);
    at += length;
  }
}

static void report(const char *severity, lt_status failure) {
  // In one piece, so that the lines of ranks do not mingle.
  char line[8 * LT_KIB] = "";
  FILE *memory = fmemopen(line, sizeof line - 1, "w"), *out = memory ? memory : stderr;
  fflush(stdout);
  fprintf(out, "lighter: %s: ", severity);
  lt_terminal_print(out, lt_status_text(failure));
  fputc('\n', out);
  if (memory) fclose(memory);
  fputs(line, stderr);
  lt_status_free(failure);
}

int lt_terminal_fail(lt_status failure) {
  report("error", failure);
  return EXIT_FAILURE;
}

void lt_terminal_warn(lt_status failure) { report("warning", failure); }
