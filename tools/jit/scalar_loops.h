// The program's build has vectorized its loops for the least processor of their kind, and LLVM
// never widens a vector loop. But beside each lies the original, for short trips and the last few
// iterations. This sends all iterations there, and lets that one be vectorized afresh, in each
// function that then gets wider vectors.
#ifndef LIGHTER_JIT_SCALAR_LOOPS_H
#define LIGHTER_JIT_SCALAR_LOOPS_H

#include "unit.h"

LT_MUST_USE lt_status lt_scalar_loops_restore(const lt_unit *unit);

#endif
