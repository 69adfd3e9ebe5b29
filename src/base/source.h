// Reads the source positions and variable names that compilers pass as ";a;b;c;d;;" strings.
#ifndef LIGHTER_BASE_SOURCE_H
#define LIGHTER_BASE_SOURCE_H

#include "base/compiler.h"

// Returned by value, so that it can be used inside the argument list of a message.
typedef struct {
  char text[320];
} lt_label;

// "file:line" for a construct's ";file;function;line;column;;". Empty when built without -g.
lt_label lt_source_position(const char *site);

typedef struct {
  const char *file; // not terminated; empty if unknown
  int file_length;
  unsigned line, column;
} lt_position;

// A construct's position in full. What flang leaves out comes from the name of one of its items.
lt_position lt_source_locate(const char *site, const char *name);

// The line in a kernel's symbol; 0 if there is none, or for null.
unsigned lt_source_kernel_line(const char *kernel);

// As lt_source_locate, but the symbol, which may be null, gives the line that flang leaves out.
lt_position lt_source_locate_kernel(const char *site, const char *name, const char *kernel);

// Where a map item's variable was declared, or for Fortran named.
lt_position lt_source_declaration(const char *name);

// The clause's expression, such as "a[0:n]". Empty when built without -g.
lt_label lt_source_expression(const char *name);

// The same, uncopied and unterminated.
const char *lt_source_expression_in(const char *name, size_t *length);

// The same without its section: "a".
lt_label lt_source_variable(const char *name);

// Whether flang wrote this name of a map item, which it does even without -g. It starts with an
// absolute path, or is a "loc(...)" record if the clause is in an included file.
static inline bool lt_source_is_fortran(const char *name) {
  return name && (name[0] == ';' ? name[1] == '/' : name[0] == 'l');
}

// "'a[0:n]' (80 bytes at 0x1000)", or the part in brackets alone when the name is unknown.
// For Fortran that part ends in ", named at heat.f90:12".
lt_label lt_source_describe(const char *name, uintptr_t address, size_t size);

// Whether the message has such an ending in it, so that -g would add nothing.
bool lt_source_gives_origin(const char *message);

// Lighter makes these strings itself for GCC, with a fifth field for the dialect.
enum { LT_DIALECT_GCC = 1, LT_DIALECT_OPENACC = 2, LT_DIALECT_FORTRAN = 4 };
typedef unsigned lt_dialect;
#define LT_SITE_OF_GCC ";unknown;unknown;0;0;1;"
#define LT_SITE_OF_OPENACC ";unknown;unknown;0;0;3;"

// Of a site or a name. 0 for LLVM's.
lt_dialect lt_source_dialect(const char *fields);

// The texts may be null or empty. The results last, and are null when out of memory.
const char *lt_source_make_site(const char *file, const char *function, unsigned line,
                                lt_dialect dialect);
const char *lt_source_make_name(const char *expression, const char *file, unsigned line,
                                lt_dialect dialect);

// The name in the source of the variable with that symbol, and whether it has one.
lt_label lt_source_symbol_variable(const char *symbol);
bool lt_source_symbol_is_users(const char *symbol);

#endif
