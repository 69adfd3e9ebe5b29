// Accesses to device memory that is no live block's. Under the checker's lock.
#ifndef LIGHTER_CHECK_BOUNDS_H
#define LIGHTER_CHECK_BOUNDS_H

#include "check/trial.h"

// For an access that is not wholly within the block. Leaves the verdict open, unless for a trace.
void lt_bounds_report(const lt_trial *trial, const lt_check_block *block);

// For a fault outside any live block's pages. `nearest` has the slot, and may be null.
void lt_bounds_judge_stray(const lt_trial *trial, const lt_check_block *nearest);

// After a launch, or with no launch before the block goes.
void lt_bounds_check_canaries(lt_checked_device *device, lt_check_launch *launch,
                              const lt_check_block *block);

// "8 bytes past the end of 'a[0:n]'", and the like.
lt_label lt_bounds_describe(const lt_check_block *block, lt_range access);

#endif
