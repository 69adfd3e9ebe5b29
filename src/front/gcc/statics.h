// Maps of static variables, where the compiler made no table of the `declare target` ones.
//
// Device code names such a variable directly, but nothing shows whether it has a `link` clause. So
// it is taken to have one, and mapped like other data, until the program relies on its being
// present while it is not mapped.
#ifndef LIGHTER_FRONT_GCC_STATICS_H
#define LIGHTER_FRONT_GCC_STATICS_H

#include "front/gcc/call.h"
#include "runtime/device.h"

// Before the plan is run, on a device that has `twin_storage`.
LT_MUST_USE lt_status lt_gcc_statics_prepare(lt_device *device, const lt_gcc_call *call,
                                             lt_plan *plan);

// For a routine that has not found the address mapped on the device with Lighter's number: where
// it is all the same, or null.
void *lt_gcc_statics_address(const void *host, int number);

#endif
