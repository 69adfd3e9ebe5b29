// LLVM's own extensions that Lighter does not have. They are exported so that a program which
// refers to them still loads, and says what is missing if it gets that far.
#include "api/export.h"
#include "runtime/dispatch.h"

#define UNSUPPORTED(name, feature)                                                                 \
  LT_EXPORT void name(void) {                                                                      \
    lt_stop(NULL, lt_fail("%s: Lighter does not support %s", __func__, feature));                  \
  }

UNSUPPORTED(llvmLaunchKernel, "CUDA-style launches")
UNSUPPORTED(__llvmPushCallConfiguration, "CUDA-style launches")
UNSUPPORTED(__llvmPopCallConfiguration, "CUDA-style launches")
