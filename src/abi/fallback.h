// Running a region on the host although there are devices, because its library has no image for
// the one that was asked for.
#ifndef LIGHTER_ABI_FALLBACK_H
#define LIGHTER_ABI_FALLBACK_H

#include "abi/construct.h"
#include "runtime/device.h"

// After a launch has failed. Returns, with a warning, if the host may run the region; else stops.
LT_COLD void lt_abi_fall_back_or_stop(lt_device *device, const lt_abi_call *call, uintptr_t region,
                                      lt_status failure);

#endif
