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

// The clause's expression, such as "a[0:n]". Empty when built without -g.
lt_label lt_source_expression(const char *name);

// "'a[0:n]' (80 bytes at 0x1000)", or the part in brackets alone when the name is unknown.
lt_label lt_source_describe(const char *name, uintptr_t address, size_t size);

#endif
