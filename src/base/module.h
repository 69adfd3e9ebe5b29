// Parts of Lighter that lie beside the runtime, and are loaded on first need.
#ifndef LIGHTER_BASE_MODULE_H
#define LIGHTER_BASE_MODULE_H

#include "base/status.h"

// The module's table, which starts with its version. `file` is a name or an absolute path.
// Takes the loader's lock; threads may race.
LT_MUST_USE lt_status lt_module_load(const char *file, const char *symbol, const void **table);

#endif
