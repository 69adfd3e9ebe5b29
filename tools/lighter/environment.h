// The environment that makes a program, and all that it starts, load Lighter.
#ifndef LIGHTER_TOOLS_ENVIRONMENT_H
#define LIGHTER_TOOLS_ENVIRONMENT_H

#include "base/status.h"

#include <limits.h>

// Finds the runtime in ../lib/lighter from this command, and changes this process's environment.
LT_MUST_USE lt_status lt_environment_select_lighter(void);

// Also makes them load a module from the runtime's folder before anything else.
LT_MUST_USE lt_status lt_environment_preload(const char *module);

// A file in the runtime's folder.
LT_MUST_USE lt_status lt_environment_find_part(const char *name, char path[PATH_MAX]);

#endif
