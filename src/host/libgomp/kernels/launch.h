// Running a twin's kernels on libgomp's threads.
#ifndef LIGHTER_HOST_LIBGOMP_KERNELS_LAUNCH_H
#define LIGHTER_HOST_LIBGOMP_KERNELS_LAUNCH_H

#include "backend/cpu/device.h"

extern const lt_cpu_runtime lt_libgomp_kernels;

#endif
