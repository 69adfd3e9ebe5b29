// Known bytes on both sides of a block, which show a write that no guard page caught. Under the
// checker's lock.
#ifndef LIGHTER_CHECK_CANARIES_H
#define LIGHTER_CHECK_CANARIES_H

#include "check/state.h"

// Once the block's bounds are final.
void lt_canaries_set(const lt_checked_device *device, const lt_check_block *block);

// The address of a byte that was changed, or 0. Sets them anew.
uintptr_t lt_canaries_check(const lt_checked_device *device, const lt_check_block *block);

#endif
