#ifndef LIGHTER_BACKEND_CPU_INVOKE_H
#define LIGHTER_BACKEND_CPU_INVOKE_H

#include "base/compiler.h"

// Calls `function` with `first`, `second` and then any number of pointer-sized arguments.
void lt_cpu_invoke_after(uintptr_t first, uintptr_t second, const uintptr_t *rest, size_t count,
                         void *function);

static inline void lt_cpu_invoke(void *function, const uintptr_t *arguments, size_t count) {
  if (count > 2)
    lt_cpu_invoke_after(arguments[0], arguments[1], arguments + 2, count - 2, function);
  else
    lt_cpu_invoke_after(count ? arguments[0] : 0, count > 1 ? arguments[1] : 0, NULL, 0, function);
}

#endif
