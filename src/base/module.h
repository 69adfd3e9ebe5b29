// What is loaded on first need: the parts of Lighter that lie beside the runtime, and drivers.
#ifndef LIGHTER_BASE_MODULE_H
#define LIGHTER_BASE_MODULE_H

#include "base/status.h"

// The module's table, which starts with its version. `file` is a name or an absolute path.
// Takes the loader's lock; threads may race.
LT_MUST_USE lt_status lt_module_load(const char *file, const char *symbol, const void **table);

// A vendor's library. If the machine has none, that is no failure, and the handle is null.
LT_MUST_USE lt_status lt_module_open_driver(const char *name, void **handle);

#endif
