// The devices that the program sees, by number.
#ifndef LIGHTER_RUNTIME_DEVICE_H
#define LIGHTER_RUNTIME_DEVICE_H

#include "base/list.h"
#include "runtime/observing.h"
#include "runtime/pool.h"
#include "watch/watch.h"

#include <pthread.h>

typedef struct lt_device {
  int number;
  const lt_backend *backend;
  lt_backend_device *handle;
  lt_device_traits traits;
  _Atomic uint64_t ready_generation; // of the registry, when all its code was last loaded here
  atomic_bool may_lose_driver; // at exit; it is then never ready, so that each construct checks

  // Guarded by the registry's lock.
  lt_btree kernels;        // region id -> lt_loaded_symbol
  lt_btree globals;        // host address -> the lt_global that is its home
  lt_list linked;          // the loads that need others, or may come to
  struct lt_load *retired; // loads whose library has gone, the latest first
  // Serial numbers of libraries. Constructors wait until `awaited` is loaded, which they may call.
  uint64_t loaded_through, started_through, awaited;
  int loaders;      // threads that are loading an image
  int unloaders;    // and unloading one
  bool is_starting; // an image's constructors are running
  pthread_t starter;

  pthread_mutex_t turn; // see link/mirror.h

  lt_btree twin_storage; // see twin.h; guarded by the pool's lock

  lt_mutex allocation_lock;
  lt_btree allocations; // the program's own, by address

  lt_watched_device watched;
  lt_pool pool;
  lt_table table;
} lt_device;

// A device that has a number. It is opened on first use.
typedef struct {
  const lt_backend *backend;
  int index;
  lt_device_traits traits;
  _Atomic(lt_device *) opened;
} lt_device_slot;

// Grows under the registry's lock. A slot below the count never changes its device.
extern struct lt_device_list {
  atomic_int count;
  lt_device_slot slots[LT_MOST_DEVICES];
} lt_devices;

// `number` is below the count.
LT_MUST_USE lt_status lt_device_open(int number, lt_device **device);

// The open device with the next higher number; the first for null.
lt_device *lt_device_next_open(const lt_device *previous);

#define LT_FOR_EACH_OPEN_DEVICE(device)                                                            \
  for (lt_device *device = NULL; ((device) = lt_device_next_open(device));)

// Whether its work can go on without a thread of the host's. False for null.
static inline bool lt_device_works_apart(const lt_device *device) {
  return device && device->backend->test && !(lt_watchers & LT_WATCH_ON_ONE_THREAD);
}

// Runs the batch and waits for it.
static inline LT_MUST_USE lt_status lt_device_run(lt_device *device, const lt_batch *batch) {
  return batch->ops.count ? lt_backend_run(device->backend, device->handle, batch) : LT_OK;
}

static inline LT_MUST_USE lt_status lt_device_copy(lt_device *device, lt_op copy) {
  return lt_device_run(device, &(lt_batch){.ops = {&copy, 1, 1}});
}

LT_COLD LT_MUST_USE bool lt_device_take_under_pressure(lt_device *device, lt_need need,
                                                       lt_block *block);

// As lt_pool_take, but empties the pools of all devices before it gives up.
static inline LT_MUST_USE bool lt_device_take(lt_device *device, lt_need need, lt_block *block) {
  return lt_pool_take(&device->pool, need, block) ||
         lt_device_take_under_pressure(device, need, block);
}

void lt_devices_trim_pools(void);

#endif
