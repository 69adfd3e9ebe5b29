// The order of Lighter's transformations and LLVM's.
#ifndef LIGHTER_JIT_OPTIMIZE_H
#define LIGHTER_JIT_OPTIMIZE_H

#include "unit.h"

// Lighter's own. They must come out the same for an image and for each of its variants.
LT_MUST_USE lt_status lt_optimize_prepare(lt_unit *unit);

LT_MUST_USE lt_status lt_optimize(lt_unit *unit);

#endif
