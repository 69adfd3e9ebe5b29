// How many teams and threads a launch gets.
#ifndef LIGHTER_BACKEND_GPU_GRID_H
#define LIGHTER_BACKEND_GPU_GRID_H

#include "backend/gpu/device.h"
#include "backend/gpu/kernel.h"

// Leaves the team memory at 0. Fails only where the grid cannot be cut down to the device's limits.
LT_MUST_USE lt_status lt_gpu_choose_grid(const lt_gpu_device *device, const lt_gpu_kernel *kernel,
                                         const lt_launch *launch, lt_gpu_grid *grid);

#endif
