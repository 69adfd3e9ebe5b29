// How far a new block must be aligned. The less, the likelier it ends right at its guard.
#ifndef LIGHTER_CHECK_ALIGNMENT_H
#define LIGHTER_CHECK_ALIGNMENT_H

#include "check/state.h"

// For the next block that the construct takes, which the runtime would align as `need` says.
// `*cursor` starts at 0 for each construct. Under the checker's lock.
size_t lt_alignment_for(const lt_plan *plan, lt_need need, size_t *cursor);

#endif
