// What the device runtime inside an image must be told before any of its code runs.
#ifndef LIGHTER_BACKEND_GPU_ENVIRONMENT_H
#define LIGHTER_BACKEND_GPU_ENVIRONMENT_H

#include "backend/gpu/image.h"

// The device's number and limits, the table of indirect calls, the heap, and the way to the host.
// The caller has entered the device.
LT_MUST_USE lt_status lt_gpu_write_environment(lt_gpu_image *image);

// Writes no more than the variable holds.
LT_MUST_USE lt_status lt_gpu_write_global(const lt_gpu_image *image, lt_range global,
                                          const void *value, size_t size);

#endif
