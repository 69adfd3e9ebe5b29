// A GPU's memory, and the host memory that it can reach directly.
#ifndef LIGHTER_BACKEND_GPU_MEMORY_H
#define LIGHTER_BACKEND_GPU_MEMORY_H

#include "backend/gpu/device.h"

bool lt_gpu_allocate(lt_backend_device *device, lt_memory *memory);
void lt_gpu_release(lt_backend_device *device, lt_memory memory);
lt_status lt_gpu_pin(lt_backend_device *device, lt_range host);

// Makes `*buffer`, which may be zeroed, hold at least `size` bytes. Its contents are lost.
LT_MUST_USE bool lt_gpu_grow_buffer(lt_gpu_device *device, lt_memory *buffer, size_t size);

#endif
