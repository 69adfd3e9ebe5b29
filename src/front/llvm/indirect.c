// How a kernel from clang 23 finds the device's version of a virtual function, on a CPU device.
#include "api/export.h"
#include "backend/cpu/counterparts.h"

LT_EXPORT void *__llvm_omp_indirect_call_lookup(void *host) {
  return (void *)lt_cpu_counterpart_of((uintptr_t)host);
}
