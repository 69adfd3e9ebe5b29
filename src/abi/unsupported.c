// LLVM's own extensions that Lighter does not have. They are exported so that a program which
// refers to them still loads, and says what is missing if it gets that far.
#include "abi/dispatch.h"
#include "abi/export.h"
#include "base/log.h"

#define UNSUPPORTED(name, feature)                                                                 \
  LT_EXPORT void name(void) {                                                                      \
    lt_abi_stop(NULL, lt_fail("%s: Lighter does not support %s", __func__, feature));              \
  }

UNSUPPORTED(__tgt_activate_record_replay, "kernel record and replay")
UNSUPPORTED(__tgt_target_kernel_replay, "kernel record and replay")
UNSUPPORTED(llvmLaunchKernel, "CUDA-style launches")
UNSUPPORTED(__llvmPushCallConfiguration, "CUDA-style launches")
UNSUPPORTED(__llvmPopCallConfiguration, "CUDA-style launches")

// The program's results do not depend on this one, so it goes on.
LT_EXPORT void __tgt_set_info_flag(uint32_t flags) {
  if (flags) lt_abi_routine_succeeded(__func__, lt_fail("Lighter does not print LLVM's trace"));
}
