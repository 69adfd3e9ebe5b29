// Turns an object file into a shared one, with the linker beside LLVM or the system's.
#ifndef LIGHTER_JIT_LINK_H
#define LIGHTER_JIT_LINK_H

#include "unit.h"

// Emits the unit's code and links it.
LT_MUST_USE lt_status lt_link_unit(const lt_unit *unit, const char *output);

#endif
