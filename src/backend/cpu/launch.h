// Calling a kernel with the convention of the compiler that built it.
#ifndef LIGHTER_BACKEND_CPU_LAUNCH_H
#define LIGHTER_BACKEND_CPU_LAUNCH_H

#include "base/batch.h"

LT_MUST_USE lt_status lt_cpu_launch_kernel(const lt_launch *request);

#endif
