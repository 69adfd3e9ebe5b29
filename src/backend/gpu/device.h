// An open GPU.
#ifndef LIGHTER_BACKEND_GPU_DEVICE_H
#define LIGHTER_BACKEND_GPU_DEVICE_H

#include "backend/gpu/driver.h"
#include "backend/gpu/regions.h"

typedef struct lt_gpu_device {
  const lt_gpu_driver *driver;
  lt_gpu_context *context;
  lt_kernel_device facts;
  unsigned forks; // of the process, when it was opened
  lt_gpu_regions memory, pinned;
  lt_mutex queue_lock;
  struct lt_gpu_queue *idle_queues, *retired_queues;
} lt_gpu_device;

// Comes before any other call of the driver.
LT_MUST_USE lt_status lt_gpu_enter(const lt_gpu_device *device);

// The same, where a failure only means that there is nothing left to do.
bool lt_gpu_try_enter(const lt_gpu_device *device);

#endif
