// Local variables that are still on the device when their procedure has returned. Programs forget
// `exit data`, and GCC never ends a `declare device_resident`. Another procedure's variable then
// takes the address, and would be refused, or be given the old copy.
#ifndef LIGHTER_FRONT_GCC_OPENACC_LOCALS_H
#define LIGHTER_FRONT_GCC_OPENACC_LOCALS_H

#include "front/gcc/call.h"

// Before a construct or a query: deletes the copies of such variables that its data overlaps.
void lt_acc_locals_make_way(const lt_gcc_call *call);

// After a data directive that has run on a device.
void lt_acc_locals_note(const lt_gcc_call *call);

#endif
