// Carrying out a construct whose items are in a plan, on a device that is prepared.
// After a failure, the present table is as it was before.
#ifndef LIGHTER_RUNTIME_CONSTRUCT_H
#define LIGHTER_RUNTIME_CONSTRUCT_H

#include "map/resident.h"
#include "runtime/workspace.h"

// `launch` has the kernel and the grid; this adds the parameters.
LT_MUST_USE lt_status lt_construct_target(lt_device *device, lt_plan *plan, lt_launch *launch);

// The same, if all the data is present. False, with nothing done, if it is not.
bool lt_construct_resident(lt_device *device, lt_plan *spare, const lt_item_arrays *items,
                           lt_launch *launch, lt_status *status);

// Enter, exit or update, as the plan says. On entry, the base of each item that is marked
// LT_ITEM_RETURNED becomes its device address.
LT_MUST_USE lt_status lt_construct_data(lt_device *device, lt_plan *plan);

// Either, with a null `launch` for the latter, while the checker or observers watch.
LT_MUST_USE lt_status lt_construct_watched(lt_device *device, lt_plan *plan, lt_launch *launch,
                                           lt_activity *activity);

#endif
