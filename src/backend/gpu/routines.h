// An image's constructors and destructors, on a GPU.
#ifndef LIGHTER_BACKEND_GPU_ROUTINES_H
#define LIGHTER_BACKEND_GPU_ROUTINES_H

#include "backend/gpu/image.h"

// NVIDIA's linker makes no lists of them. Each has a variable that points at it, and the host must
// gather those. Returns their names from malloc, each followed by a space; null when out of memory.
char *lt_gpu_list_routines(const lt_image *image);

// The caller has entered the device.
LT_MUST_USE lt_status lt_gpu_run_constructors(lt_gpu_image *image);
LT_MUST_USE lt_status lt_gpu_run_destructors(lt_gpu_image *image);

#endif
