// An open GPU, its memory, and the host memory that it can reach directly.
#ifndef LIGHTER_BACKEND_GPU_DEVICE_H
#define LIGHTER_BACKEND_GPU_DEVICE_H

#include "backend/gpu/driver.h"
#include "base/btree.h"
#include "base/rwlock.h"

// A range of memory that a driver treats as one piece. A copy must not cross its ends.
typedef struct {
  uintptr_t begin, end; // both 0 for none
  uintptr_t origin;     // the driver's address for it, before alignment or after pinning
  size_t users;         // of memory that the program pinned
} lt_gpu_region;

// Starts zeroed.
typedef struct {
  lt_btree by_end;
  lt_rwlock lock;
} lt_gpu_regions;

// One that is there already stays as it is. False when out of memory.
LT_MUST_USE bool lt_gpu_regions_add(lt_gpu_regions *regions, lt_gpu_region region);

// The region that holds the address. Finding takes the lock shared, removing exclusively.
lt_gpu_region lt_gpu_regions_find(lt_gpu_regions *regions, uintptr_t address);
lt_gpu_region lt_gpu_regions_remove(lt_gpu_regions *regions, uintptr_t address);

typedef struct lt_gpu_device {
  const lt_gpu_driver *driver;
  lt_gpu_context *context;
  lt_kernel_device facts;
  unsigned forks; // of the process, when it was opened
  lt_gpu_regions memory, pinned;
  lt_mutex queue_lock;
  struct lt_gpu_queue *idle_queues, *retired_queues;
} lt_gpu_device;

bool lt_gpu_is_inherited(const lt_gpu_device *device); // from the parent of a fork

// Comes before any other call of the driver.
LT_MUST_USE lt_status lt_gpu_enter(const lt_gpu_device *device);

// The same, where a failure only means that there is nothing left to do.
bool lt_gpu_try_enter(const lt_gpu_device *device);

bool lt_gpu_allocate(lt_backend_device *device, lt_memory *memory);
void lt_gpu_release(lt_backend_device *device, lt_memory memory);
lt_status lt_gpu_pin(lt_backend_device *device, lt_range host);

// Makes `*buffer`, which may be zeroed, hold at least `size` bytes. Its contents are lost.
LT_MUST_USE bool lt_gpu_grow_buffer(lt_gpu_device *device, lt_memory *buffer, size_t size);

#endif
