// A device's view of the code that is loaded on it. All of this needs the registry's lock.
#ifndef LIGHTER_RUNTIME_INSTALL_H
#define LIGHTER_RUNTIME_INSTALL_H

#include "runtime/loaded.h"

// Makes its kernels and variables known to the device, and the reverse.
void lt_load_install(lt_load *load);
void lt_load_retire(lt_load *load);

// Of the kernels for a region, the first that works, else the first. Null if there is none.
const lt_loaded_symbol *lt_load_find_kernel(const lt_device *device, uintptr_t region);

// Why a symbol has no kernel.
LT_FAILURE lt_status lt_load_explain(const lt_loaded_symbol *symbol);

#endif
