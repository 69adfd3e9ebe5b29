// A construct on a device that is prepared. It owns its plan, its launch and the queue of its work:
//
//   start     takes its entries and their memory, and submits the copies in and the kernel
//   test      says, without waiting, whether the device is through with that
//   complete  waits for the device, copies back, and lets go of the entries
//
// A blocking construct starts and completes in a row. A deferred one is left to the thread that
// polls for target tasks, which never waits for a busy entry. So whoever does wait for one is sure
// to be let in. After a failure, the present table is as it was before.
#ifndef LIGHTER_RUNTIME_CONSTRUCT_H
#define LIGHTER_RUNTIME_CONSTRUCT_H

#include "host/host.h"
#include "map/resident.h"
#include "runtime/device.h"

// Starts zeroed, and is used again and again, so that a steady program allocates nothing.
typedef struct lt_construct {
  lt_plan plan;            // with the items, before it starts
  lt_launch *launch;       // of a target construct, until it has started; it adds the parameters
  lt_backend_queue *queue; // of the batch in flight, if any
  lt_status failure;       // the first
  bool is_before_exit;     // its kernel's batch is the last so far
  lt_async_work work;      // while it is deferred
  lt_device *device;       // likewise
  bool is_routine;         // it stands for one that ends in _async
  bool follows;            // it is queued behind others, and has not been tested yet
  struct lt_construct *next_spare;
  lt_activity activity; // if its plan is watched
} lt_construct;

static inline lt_activity *lt_construct_activity(lt_construct *construct) {
  return construct->plan.is_watched ? &construct->activity : NULL;
}

// If this fails, there is nothing to complete.
LT_MUST_USE lt_status lt_construct_start(lt_device *device, lt_construct *construct);
bool lt_construct_test(lt_construct *construct);
LT_MUST_USE lt_status lt_construct_complete(lt_device *device, lt_construct *construct);

// The first and the last in a row. On entry, the base of each item that is marked LT_ITEM_RETURNED
// becomes its device address.
LT_MUST_USE lt_status lt_construct_run(lt_device *device, lt_construct *construct);

// Before it starts, if anything watches. The front end gives what only it knows of the activity.
void lt_construct_watch(lt_device *device, lt_construct *construct, lt_activity known);

// A blocking target construct that the short way has matched.
LT_MUST_USE lt_status lt_construct_run_resident(lt_device *device, lt_construct *spare,
                                                const lt_item_list *items, lt_resident *held,
                                                lt_launch *launch);

// A few tens of MiB. One vast deep copy is no reason to keep its lists for ever.
static inline void lt_construct_trim(lt_construct *construct) {
  enum { MOST_KEPT = 1 << 18 };
  lt_plan *plan = &construct->plan;
  if (LT_UNLIKELY(plan->items.capacity + plan->batch.ops.capacity > MOST_KEPT))
    lt_plan_destroy(plan);
}

#endif
