// Carrying out a construct whose items are in a plan, on a device that is prepared.
// After a failure, the present table is as it was before.
#ifndef LIGHTER_RUNTIME_CONSTRUCT_H
#define LIGHTER_RUNTIME_CONSTRUCT_H

#include "runtime/workspace.h"

// `launch` has the grid; this adds the kernel and its parameters.
LT_MUST_USE lt_status lt_construct_target(lt_device *device, lt_workspace *workspace,
                                          uintptr_t region, lt_launch *launch);

// Enter, exit or update, as the plan says. On entry, the base of each item that is marked
// LT_ITEM_RETURNED becomes its device address.
LT_MUST_USE lt_status lt_construct_data(lt_device *device, lt_plan *plan);

#endif
