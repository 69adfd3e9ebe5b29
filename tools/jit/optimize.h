// The order of Lighter's transformations and LLVM's.
#ifndef LIGHTER_JIT_OPTIMIZE_H
#define LIGHTER_JIT_OPTIMIZE_H

#include "unit.h"

LT_MUST_USE lt_status lt_optimize(lt_unit *unit);

#endif
