// The operations that every GPU back end has in common.
#ifndef LIGHTER_BACKEND_GPU_GPU_H
#define LIGHTER_BACKEND_GPU_GPU_H

#include "backend/gpu/driver.h"

// What a back end's `open` calls.
LT_MUST_USE lt_status lt_gpu_open(const lt_gpu_driver *driver, int index, lt_device_place place,
                                  lt_backend_device **device);

// All of an lt_backend but `kind`, `machine`, `count_devices`, `traits`, `describe` and `open`.
#define LT_GPU_OPERATIONS .submit = NULL

#endif
