// Carries out a construct, given as the compiler's arrays, on a device that is prepared.
#ifndef LIGHTER_FRONT_LLVM_RUN_H
#define LIGHTER_FRONT_LLVM_RUN_H

#include "front/llvm/construct.h"
#include "runtime/workspace.h"

LT_MUST_USE lt_status lt_llvm_run_target(lt_device *device, const lt_llvm_call *call,
                                         uintptr_t region, lt_launch *launch);

LT_MUST_USE lt_status lt_llvm_run_data(lt_device *device, const lt_llvm_call *call,
                                       lt_construct_kind kind);

#endif
