// Figures and names, cut to fit a terminal's columns.
#ifndef LIGHTER_TOOLS_PROFILE_CELL_H
#define LIGHTER_TOOLS_PROFILE_CELL_H

#include "base/compiler.h"

#include <stdio.h>

// Returned by value, for use in an argument list.
typedef struct {
  char text[32];
} lt_cell;

lt_cell lt_cell_time(uint64_t ns);
lt_cell lt_cell_bytes(uint64_t bytes);
lt_cell lt_cell_bandwidth(uint64_t bytes, uint64_t ns);
lt_cell lt_cell_count(uint64_t count);

// The columns that lt_terminal_print takes for it.
int lt_cell_width(const char *text);

// Prints the user's text safely in at most `width` columns, leaving out its middle if need be.
// Returns the columns that are left over.
int lt_cell_print(FILE *out, const char *text, int width);

#endif
