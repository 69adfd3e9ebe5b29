// Options that take a value.
#ifndef LIGHTER_TOOLS_OPTIONS_H
#define LIGHTER_TOOLS_OPTIONS_H

#include "base/status.h"

// Whether `argument` is the flag, alone or as FLAG=VALUE.
bool lt_option_is(const char *argument, const char *flag);

// Takes the option at the front of `*arguments`. `*value` is null unless it was given before.
LT_MUST_USE lt_status lt_option_take_value(char ***arguments, const char **value);

// Likewise, for the name of a file.
LT_MUST_USE lt_status lt_option_take_path(char ***arguments, const char **path);

#endif
