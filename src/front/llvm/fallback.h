// Running a region on the host although there are devices, because its library has no image for
// the one that was asked for.
#ifndef LIGHTER_FRONT_LLVM_FALLBACK_H
#define LIGHTER_FRONT_LLVM_FALLBACK_H

#include "front/llvm/construct.h"
#include "runtime/device.h"

// After a launch has failed. Returns, with a warning, if the host may run the region; else stops.
LT_COLD void lt_llvm_fall_back_or_stop(lt_device *device, const lt_llvm_call *call,
                                       uintptr_t region, lt_status failure);

#endif
