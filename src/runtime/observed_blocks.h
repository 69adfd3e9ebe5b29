// Taking and freeing a construct's device memory block by block, for observers to hear of each.
#ifndef LIGHTER_RUNTIME_OBSERVED_BLOCKS_H
#define LIGHTER_RUNTIME_OBSERVED_BLOCKS_H

#include "runtime/device.h"

// Returns the item for which there is no room, if any.
const lt_item *lt_observed_take_blocks(lt_device *device, lt_plan *plan, lt_activity *seen);

void lt_observed_free_blocks(lt_device *device, const lt_plan *plan, lt_activity *seen);

#endif
