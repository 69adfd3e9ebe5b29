// Calling a kernel with the convention of the compiler that built it, as an initial thread of its
// device.
#ifndef LIGHTER_BACKEND_CPU_LAUNCH_H
#define LIGHTER_BACKEND_CPU_LAUNCH_H

#include "backend/cpu/context.h"

LT_MUST_USE lt_status lt_cpu_launch_kernel(const lt_launch *request);

// With the arguments as the entry takes them.
void lt_cpu_run(lt_cpu_launch *launch, const uintptr_t *arguments, size_t count);

// How many threads a league has when it has the device to itself. This starts libomp.
int lt_cpu_device_threads(lt_cpu_device *device);

#endif
