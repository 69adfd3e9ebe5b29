// A set of free address ranges, handed out lowest first. The caller does the locking.
#ifndef LIGHTER_BASE_EXTENTS_H
#define LIGHTER_BASE_EXTENTS_H

#include "base/batch.h"
#include "base/btree.h"

// From each range's end to its start. Starts zeroed, and so empty.
typedef lt_btree lt_extents;

// Sets the address of a range whose size is given. False if nothing is large enough.
LT_MUST_USE bool lt_extents_take(lt_extents *extents, size_t alignment, lt_range *range);

// False when out of memory, and then the range is lost.
bool lt_extents_give(lt_extents *extents, lt_range range);

#endif
