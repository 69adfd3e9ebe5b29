// One variable on a device for each of the host's, though several images define it.
//
// The first image that a device loads is the variable's home. A later one is rewritten so that its
// code uses the home (image/relink.h), and where that cannot be done, it keeps a mirror.
#ifndef LIGHTER_RUNTIME_LINK_GLOBALS_H
#define LIGHTER_RUNTIME_LINK_GLOBALS_H

#include "image/references.h"
#include "runtime/loaded.h"

// Lists the load's globals, and finds the homes that they have already. `moved` gets those that
// the image must be rewritten for. `variables` are the image's. The caller holds no lock.
LT_MUST_USE lt_status lt_globals_plan(lt_load *load, const lt_image *image,
                                      const lt_definitions *variables, lt_moved_variables *moved);

// Finds their addresses, once the image is loaded and its listed symbols are resolved.
LT_MUST_USE lt_status lt_globals_locate(lt_load *load, const lt_definitions *variables);

// Whether a listed constructor or destructor is for a variable that its home's image looks after.
// Older compilers list them, and give them no guard.
bool lt_globals_home_has_routine(const lt_load *load, const lt_symbol *routine);

// Gives a home the value of a later definition that the host's linker preferred to it, as
// Fortran's BLOCK DATA is to a plain common block. The caller holds no lock.
LT_MUST_USE lt_status lt_globals_bring_values(const lt_load *load);

// The rest needs the registry's lock.

// Makes them present.
LT_MUST_USE lt_status lt_globals_install(lt_load *load);

// Undoes the plan and the installation, once. One stays present while another image uses it.
void lt_globals_release(lt_load *load);

// The address on the device of what lies at `place` in a CPU image's file.
uintptr_t lt_globals_address_of(const lt_load *load, uint64_t place);

static inline bool lt_global_is_away(const lt_global *global) {
  return global->is_variable && global->home && global->home->load != global->load;
}

#endif
