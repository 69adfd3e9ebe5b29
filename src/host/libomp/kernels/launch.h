// Calling a kernel with the convention of the compiler that built it, as an initial thread of its
// device.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_LAUNCH_H
#define LIGHTER_HOST_LIBOMP_KERNELS_LAUNCH_H

#include "backend/cpu/device.h"

extern const lt_cpu_runtime lt_libomp_kernels;

#endif
