// Carries out a construct, given as the compiler's arrays, on a device that is prepared.
#ifndef LIGHTER_ABI_RUN_H
#define LIGHTER_ABI_RUN_H

#include "abi/construct.h"
#include "runtime/construct.h"

LT_MUST_USE lt_status lt_abi_run_target(lt_device *device, const lt_abi_call *call,
                                        uintptr_t region, lt_launch *launch);

LT_MUST_USE lt_status lt_abi_run_data(lt_device *device, const lt_abi_call *call,
                                      lt_construct_kind kind);

#endif
