// Output that holds names from files, which must not steer the terminal.
#ifndef LIGHTER_TOOLS_TERMINAL_H
#define LIGHTER_TOOLS_TERMINAL_H

#include "base/status.h"

#include <stdio.h>

// Writes control characters, and bytes that are not UTF-8, as \xNN.
void lt_terminal_print(FILE *out, const char *text);

// These print one line on stderr and free the failure. The first returns the exit status 1.
int lt_terminal_fail(lt_status failure);
void lt_terminal_warn(lt_status failure);

#endif
