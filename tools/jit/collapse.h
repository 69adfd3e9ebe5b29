// Turns the loops that `collapse` flattened back into nests.
#ifndef LIGHTER_JIT_COLLAPSE_H
#define LIGHTER_JIT_COLLAPSE_H

#include "unit.h"

// The optimizer must run afterwards, to tidy the new loops and to vectorize them.
LT_MUST_USE lt_status lt_split_collapsed_loops(const lt_unit *unit);

#endif
