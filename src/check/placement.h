// Where checked blocks lie. Under the checker's lock.
//
// A guarded block has pages of its own between wide gaps that stay closed. It keeps the alignment
// that it would have on any device, and so may end in the middle of a page; that page then starts
// with the block's last few bytes, so that few accesses come to it and each can be looked at.
// When there are too many, small blocks are packed instead, with only canaries between them.
#ifndef LIGHTER_CHECK_PLACEMENT_H
#define LIGHTER_CHECK_PLACEMENT_H

#include "check/state.h"

LT_MUST_USE bool lt_placement_start(lt_checked_device *device);

// The block covers all that was asked for. Null if there is no room.
lt_check_block *lt_placement_take(lt_checked_device *device, size_t size, size_t alignment);

// A guarded block stays known, as freed, for a while.
void lt_placement_give(lt_checked_device *device, lt_check_block *block);

#endif
