// What is loaded on first need: the parts of Lighter that lie beside the runtime, and drivers.
#ifndef LIGHTER_BASE_MODULE_H
#define LIGHTER_BASE_MODULE_H

#include "base/status.h"

// All of these take the loader's lock, and threads may race. Nothing is ever unloaded.

// A table in the module of that name, which lies beside the runtime and uses its services. One of
// another release is refused.
LT_MUST_USE lt_status lt_module_load(const char *file, const char *symbol, const void **table);

// The same for a module that uses none, so that the command and the worker can load it too. Its
// table starts with its version.
LT_MUST_USE lt_status lt_module_load_path(const char *path, const char *symbol, const void **table);

// What the name means to the runtime, or null. A module does not see all that the runtime does:
// where a plugin has brought the runtime in, the plugin's other libraries, libomp among them.
void *lt_module_look_up(const char *name);

// A vendor's library. If the machine has none, that is no failure, and the handle is null.
LT_MUST_USE lt_status lt_module_open_driver(const char *name, void **handle);

#endif
