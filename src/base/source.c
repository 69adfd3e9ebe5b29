#include "base/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const char *text;
  int length;
} field;

static field field_at(const char *fields, int index) {
  const char *separator = fields && *fields == ';' ? fields : NULL;
  for (; separator && index > 0; index--) separator = strchr(separator + 1, ';');
  if (!separator) return (field){"", 0};
  field found = {separator + 1, (int)strcspn(separator + 1, ";")};
  bool unknown = found.length == 7 && strncmp(found.text, "unknown", 7) == 0;
  return unknown ? (field){"", 0} : found;
}

static bool is_fortran_file(field file) {
  const char *dot = memrchr(file.text, '.', (size_t)file.length);
  if (!dot || (dot[1] != 'f' && dot[1] != 'F')) return false;
  return dot + 2 + strspn(dot + 2, "0123456789") == file.text + file.length;
}

lt_label lt_source_position(const char *site) {
  enum { LONGEST_FILE = 280 };
  lt_label label = {""};
  field file = field_at(site, 0), line = field_at(site, 2);
  int skipped = LT_MAX(file.length - LONGEST_FILE, 0);
  if (file.length)
    snprintf(label.text, sizeof label.text, "%s%.*s:%.*s", skipped ? "..." : "",
             file.length - skipped, file.text + skipped, LT_MIN(line.length, 10), line.text);
  return label;
}

lt_label lt_source_expression(const char *name) {
  lt_label label;
  field first = field_at(name, 0), second = field_at(name, 1);
  // clang gives the expression and then the file; flang gives the file first.
  field expression =
      is_fortran_file(first) && !memchr(second.text, '.', (size_t)second.length) ? second : first;
  snprintf(label.text, sizeof label.text, "%.*s", expression.length, expression.text);
  return label;
}

lt_label lt_source_describe(const char *name, uintptr_t address, size_t size) {
  lt_label label, expression = lt_source_expression(name);
  if (*expression.text)
    snprintf(label.text, sizeof label.text, "'%.200s' (%zu bytes at %#" PRIxPTR ")",
             expression.text, size, address);
  else snprintf(label.text, sizeof label.text, "%zu bytes at %#" PRIxPTR, size, address);
  return label;
}
