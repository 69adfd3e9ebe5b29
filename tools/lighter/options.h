// Reading the command's options.
#ifndef LIGHTER_TOOLS_OPTIONS_H
#define LIGHTER_TOOLS_OPTIONS_H

#include "base/status.h"

// Whether `argument` is the flag, alone or as FLAG=VALUE.
bool lt_option_is(const char *argument, const char *flag);

// Takes the option at the front of `*arguments`. `*value` is null unless it was given before.
LT_MUST_USE lt_status lt_option_take_value(char ***arguments, const char **value);

// Likewise, for the name of a file.
LT_MUST_USE lt_status lt_option_take_path(char ***arguments, const char **path);

bool lt_option_is_help(const char *argument);

// Takes a setting's flag and its value from the front of `*arguments`, and puts the value in the
// environment. Any other option is a failure.
LT_MUST_USE lt_status lt_option_take_setting(char ***arguments);

// `fixed` has a bit for the number of each setting that the command chooses by itself.
void lt_option_print_settings_but(unsigned fixed);
static inline void lt_option_print_settings(void) { lt_option_print_settings_but(0); }

#endif
