#ifndef LIGHTER_BACKEND_CPU_INVOKE_H
#define LIGHTER_BACKEND_CPU_INVOKE_H

#include "base/compiler.h"

// Calls `function` with any number of pointer-sized arguments.
void lt_cpu_invoke(void *function, const uintptr_t *arguments, size_t count);

#endif
