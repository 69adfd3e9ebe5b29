// Carries constants into the functions that clang outlines for teams and parallel regions. The
// runtime calls those, so LLVM's usual passes stop at the fork.
#ifndef LIGHTER_JIT_CAPTURES_H
#define LIGHTER_JIT_CAPTURES_H

#include "unit.h"

LT_MUST_USE lt_status lt_captures_propagate(const lt_unit *unit);

#endif
