// A device as its worker serves it. Numbers from the host are looked up before they are used.
#ifndef LIGHTER_WORKER_DEVICE_H
#define LIGHTER_WORKER_DEVICE_H

#include "backend/backend.h"
#include "base/btree.h"
#include "base/mutex.h"
#include "base/source.h"

// Starts zeroed, but for the first three.
typedef struct {
  const lt_backend *backend;
  int index;
  bool checks_ranges; // not where the host hands out the memory, as on an isolated device
  _Atomic(lt_backend_device *) handle;

  lt_mutex lock;
  lt_btree ranges;          // of its memory: from each one's end to its start
  lt_btree blocks;          // from the address of each allocation to its size
  lt_btree images, kernels; // by their own addresses
} lt_served_device;

// The worker's one CPU device; null until the host has opened it.
extern _Atomic(lt_backend_device *) lt_served_cpu;

// The program's, which kernels can ask.
extern atomic_int lt_served_device_count;

LT_FAILURE lt_status lt_damaged_request(void);

// Does nothing if it is open.
LT_MUST_USE lt_status lt_served_open(lt_served_device *device, int number);

// `*address` is 0 if there is no room.
LT_MUST_USE lt_status lt_served_allocate(lt_served_device *device, size_t size, size_t alignment,
                                         uint64_t *address);
LT_MUST_USE lt_status lt_served_release(lt_served_device *device, uintptr_t address);

// For the memory of images. False when out of memory.
LT_MUST_USE bool lt_served_add_range(lt_served_device *device, lt_range range);
void lt_served_remove_range(lt_served_device *device, lt_range range);

// Fails unless all of these rows are the device's memory.
LT_MUST_USE lt_status lt_served_check(lt_served_device *device, lt_range first_row, size_t count,
                                      size_t pitch);

#endif
