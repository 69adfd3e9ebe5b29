// LLVM's runtimes will not start unless these exist. A call to one is rejected.
#include "core/calls.h"

enum { NOT_SUPPORTED = 801 };

#define UNMODELLED(name)                                                                           \
  CORE_EXPORT int name(void) {                                                                     \
    CORE_CALL(NOT_SUPPORTED);                                                                      \
    core_reject("the stand-in does not model this call");                                          \
    return NOT_SUPPORTED;                                                                          \
  }

UNMODELLED(cuDeviceTotalMem)
UNMODELLED(cuLaunchHostFunc)
UNMODELLED(cuMemAllocHost)
UNMODELLED(cuMemsetD16Async)
UNMODELLED(cuMemsetD32Async)
UNMODELLED(cuMemsetD2D8Async)
UNMODELLED(cuMemsetD2D16Async)
UNMODELLED(cuMemsetD2D32Async)
UNMODELLED(cuOccupancyMaxPotentialBlockSize)
UNMODELLED(cuStreamAddCallback)
