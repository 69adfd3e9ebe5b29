// Leads what a CPU image imports to the image, on the same device, of the library that has it.
//
// The host's loader says which library that is. An import that no image has is left as the loader
// bound it. A GPU's image is linked whole, and has no imports.
#ifndef LIGHTER_RUNTIME_LINK_IMPORTS_H
#define LIGHTER_RUNTIME_LINK_IMPORTS_H

#include "image/shared_object.h"
#include "runtime/loaded.h"

// Lists them, and prepares `copy`, which is the object's file. The caller holds no lock.
LT_MUST_USE lt_status lt_imports_plan(lt_load *load, const lt_shared_object *object,
                                      unsigned char *copy);

void lt_imports_free(lt_load *load);

// The rest needs the registry's lock.

// Adds a store for each import on the device that can be bound, now that `starting` is there.
LT_MUST_USE lt_status lt_imports_bind(lt_load *starting, lt_batch *stores);

// Fails unless all the code that the load's kernels can reach is fit to run.
LT_MUST_USE lt_status lt_imports_check(lt_load *load);

#endif
