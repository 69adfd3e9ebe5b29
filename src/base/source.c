#include "base/source.h"

#include "base/intern.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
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
    file = has_file_first(name) && !lt_source_dialect(name) ? field_at(name, 0) : (field){"", 0};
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
  if (has_file_first(name) && !lt_source_dialect(name)) origin = lt_source_position(name);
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

lt_dialect lt_source_dialect(const char *fields) {
  field found = field_at(fields, 4);
  return found.length == 1 && isdigit((unsigned char)*found.text) ? (lt_dialect)(*found.text - '0')
                                                                  : 0;
}

const char *lt_source_make_site(const char *file, const char *function, unsigned line,
                                lt_dialect dialect) {
  char site[PATH_MAX + 400];
  snprintf(site, sizeof site, ";%.*s;%.300s;%u;0;%u;", PATH_MAX, file && *file ? file : "unknown",
           function && *function ? function : "unknown", line, dialect);
  return lt_intern(site);
}

// Fortran's have the form of flang's, which starts with an absolute path.
const char *lt_source_make_name(const char *expression, const char *file, unsigned line,
                                lt_dialect dialect) {
  char name[PATH_MAX + 400];
  if (!file || !*file) file = "unknown";
  if (dialect & LT_DIALECT_FORTRAN)
    snprintf(name, sizeof name, ";/%.*s;%.300s;%u;0;%u;", PATH_MAX, file + (*file == '/'),
             expression, line, dialect);
  else
    snprintf(name, sizeof name, ";%.300s;%.*s;%u;0;%u;", expression, PATH_MAX, file, line, dialect);
  return lt_intern(name);
}

// The last part of C++'s _ZN5space4nameE, flang's _QMmoduleEname or gfortran's __module_MOD_name. A
// function's static is clang's FUNCTION.NAME and GCC's NAME.1, and clang may add to an offloaded
// one.
lt_label lt_source_symbol_variable(const char *symbol) {
  lt_label plain;
  const char *dot = strchr(symbol, '.'), *name = dot && dot[1] > '9' ? dot + 1 : symbol;
  if (strncmp(symbol, "_Q", 2) == 0 && strrchr(symbol, 'E')) name = strrchr(symbol, 'E') + 1;
  if (strncmp(symbol, "__", 2) == 0 && strstr(symbol, "_MOD_"))
    name = strstr(symbol, "_MOD_") + strlen("_MOD_");
  size_t length = strcspn(name, ".@");
  const char *suffix = strstr(name, "__static__");
  if (suffix) length = LT_MIN(length, (size_t)(suffix - name));
  for (const char *at = symbol + 2; strncmp(symbol, "_Z", 2) == 0;) {
    char *after;
    at += strspn(at, "NL");
    size_t part = strtoul(at, &after, 10);
    if (!part || part > strlen(after)) break;
    name = after, length = part, at = after + part;
  }
  snprintf(plain.text, sizeof plain.text, "%.*s", (int)LT_MIN(length, 200), name);
  return plain;
}

// Compilers' own start with a dot or an underscore, but so do C++'s and Fortran's names.
bool lt_source_symbol_is_users(const char *symbol) {
  if (strncmp(symbol, "_Z", 2) == 0) return !strchr("TG", symbol[2]) && !strstr(symbol, "Fortran");
  if (strncmp(symbol, "_Q", 2) == 0) return strchr("MF", symbol[2]) && !strpbrk(symbol, ".X");
  if (strncmp(symbol, "__", 2) == 0 && strstr(symbol, "_MOD_")) return !strstr(symbol, "_MOD__");
  // gfortran's constants and tables, and GCC's own.
  static const char *const starts[] = {"A.", "C.", "options.", "jumptable.", "CSWTCH."};
  for (size_t i = 0; i < LT_COUNT_OF(starts); i++)
    if (strncmp(symbol, starts[i], strlen(starts[i])) == 0 &&
        isdigit((unsigned char)symbol[strlen(starts[i])]))
      return false;
  return !strchr("._", *symbol) && !strstr(symbol, "completed.") && !strstr(symbol, "_decl_tgt_");
}
