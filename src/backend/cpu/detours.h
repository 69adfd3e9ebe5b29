// Keeps a kernel out of the host's version of an `indirect` or virtual function.
//
// For a GPU, clang looks up each pointer that a kernel calls. For a CPU it does not, and in this
// process the host's code would run. So the host's function starts with a jump to a thunk, and the
// host's table of virtual functions points at thunks. A thunk goes on to the device's version on a
// thread that runs a kernel, and to the host's on any other.
#ifndef LIGHTER_BACKEND_CPU_DETOURS_H
#define LIGHTER_BACKEND_CPU_DETOURS_H

#include "backend/cpu/device.h"

// Changes the host's code, which no thread is running. A failure is kept for the next function.
void lt_cpu_detours_prepare(lt_range host);

// Leads the device's kernels to the counterpart; with a `device` of 0, to the host's code again.
LT_MUST_USE lt_status lt_cpu_detours_lead(lt_cpu_device *device, lt_counterpart pair);

// In the child of a fork.
void lt_cpu_detours_unlock(void);

#endif
