#include "base/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *text;
  int length;
} field;

static bool equals(field found, const char *text) {
  return strlen(text) == (size_t)found.length && strncmp(found.text, text, strlen(text)) == 0;
}

static field field_at(const char *fields, int index) {
  const char *separator = fields && *fields == ';' ? fields : NULL;
  for (; separator && index > 0; index--) separator = strchr(separator + 1, ';');
  if (!separator) return (field){"", 0};
  field found = {separator + 1, (int)strcspn(separator + 1, ";")};
  return equals(found, "unknown") ? (field){"", 0} : found;
}

static bool is_fortran_file(field file) {
  const char *dot = memrchr(file.text, '.', (size_t)file.length);
  if (!dot || (dot[1] != 'f' && dot[1] != 'F')) return false;
  return dot + 2 + strspn(dot + 2, "0123456789") == file.text + file.length;
}

// clang gives the expression and then the file; flang gives the file first.
static bool has_file_first(const char *name) {
  field first = field_at(name, 0), second = field_at(name, 1);
  return *first.text == '/' ||
         (is_fortran_file(first) && !memchr(second.text, '.', (size_t)second.length));
}

lt_label lt_source_position(const char *site) {
  enum { LONGEST_FILE = 280 };
  lt_label label = {""};
  field file = field_at(site, 0), line = field_at(site, 2);
  // flang names no file here, and the procedure is the next best thing.
  if (equals(file, "FIRModule")) file = field_at(site, 1);
  int skipped = LT_MAX(file.length - LONGEST_FILE, 0);
  if (file.length)
    snprintf(label.text, sizeof label.text, "%s%.*s:%.*s", skipped ? "..." : "",
             file.length - skipped, file.text + skipped, LT_MIN(line.length, 10), line.text);
  return label;
}

static lt_position position_in(field file, const char *fields) {
  if (!file.length) return (lt_position){"", 0, 0, 0};
  return (lt_position){file.text, file.length,
                       (unsigned)strtoul(field_at(fields, 2).text, NULL, 10),
                       (unsigned)strtoul(field_at(fields, 3).text, NULL, 10)};
}

lt_position lt_source_locate(const char *site, const char *name) {
  field file = field_at(site, 0);
  const char *with_line = file.length ? site : name;
  if (!file.length || equals(file, "FIRModule"))
    file = has_file_first(name) ? field_at(name, 0) : (field){"", 0};
  return position_in(file, with_line);
}

// A kernel's name ends in "_l" and its line, and then perhaps a count.
unsigned lt_source_kernel_line(const char *kernel) {
  unsigned line = 0;
  for (const char *at = kernel; at && (at = strstr(at, "_l")); at++)
    if (at[2] >= '1' && at[2] <= '9') line = (unsigned)strtoul(at + 2, NULL, 10);
  return line;
}

lt_position lt_source_locate_kernel(const char *site, const char *name, const char *kernel) {
  lt_position position = lt_source_locate(site, name);
  if (field_at(site, 0).length || !position.file_length || !lt_source_kernel_line(kernel))
    return position;
  return (lt_position){position.file, position.file_length, lt_source_kernel_line(kernel), 0};
}

lt_position lt_source_declaration(const char *name) {
  return position_in(field_at(name, !has_file_first(name)), name);
}

const char *lt_source_expression_in(const char *name, size_t *length) {
  field expression = field_at(name, has_file_first(name));
  *length = (size_t)expression.length;
  return expression.text;
}

lt_label lt_source_expression(const char *name) {
  lt_label label;
  field expression = field_at(name, has_file_first(name));
  snprintf(label.text, sizeof label.text, "%.*s", expression.length, expression.text);
  return label;
}

lt_label lt_source_variable(const char *name) {
  lt_label label = lt_source_expression(name);
  const char *brackets = lt_source_is_fortran(name) ? "()" : "[]";
  size_t end = strlen(label.text), depth = 0;
  for (size_t at = end; at > 1 && (depth || label.text[at - 1] == brackets[1]);) {
    char last = label.text[--at];
    if (last == brackets[1]) depth++;
    else if (last == brackets[0] && --depth == 0) end = at;
  }
  label.text[end] = '\0';
  return label;
}

static const char origin_mark[] = ", named at ";

lt_label lt_source_describe(const char *name, uintptr_t address, size_t size) {
  lt_label label, expression = lt_source_expression(name), origin = {""};
  // flang gives a kernel no position, even with -g, but always gives one to its variables.
  if (has_file_first(name)) origin = lt_source_position(name);
  const char *file = strrchr(origin.text, '/');
  char extent[140];
  snprintf(extent, sizeof extent, "%zu bytes at %#" PRIxPTR "%s%.80s", size, address,
           *origin.text ? origin_mark : "", file ? file + 1 : origin.text);
  if (*expression.text)
    snprintf(label.text, sizeof label.text, "'%.170s' (%s)", expression.text, extent);
  else snprintf(label.text, sizeof label.text, "%s", extent);
  return label;
}

bool lt_source_gives_origin(const char *message) { return strstr(message, origin_mark) != NULL; }
