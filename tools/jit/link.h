// Makes a shared object, with the linker beside LLVM or the system's. It lists those of the
// libraries, which end with null, that it uses.
#ifndef LIGHTER_JIT_LINK_H
#define LIGHTER_JIT_LINK_H

#include "unit.h"

// Emits the unit's code and links it.
LT_MUST_USE lt_status lt_link_unit(const lt_unit *unit, char *const *libraries, const char *output);

// For an object file from elsewhere. One that is linked already is only copied.
LT_MUST_USE lt_status lt_link_object(const lt_unit *unit, const char *object,
                                     char *const *libraries, const char *output);

#endif
