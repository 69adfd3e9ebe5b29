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

#include "host/nowait/task.h"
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
  bool is_routine;         // likewise: it stands for one that ends in _async
  struct lt_construct *next_spare;
} lt_construct;

// Blocking. On entry, the base of each item that is marked LT_ITEM_RETURNED becomes its device
// address.
LT_MUST_USE lt_status lt_construct_run(lt_device *device, lt_construct *construct);

// The same, while the checker or observers watch.
LT_MUST_USE lt_status lt_construct_run_watched(lt_device *device, lt_construct *construct,
                                               lt_activity *activity);

// A blocking target construct whose data is all present. False, with nothing done, if it is not.
bool lt_construct_resident(lt_device *device, lt_construct *spare, const lt_item_arrays *items,
                           lt_launch *launch, lt_status *status);

// A blocking construct lies in its thread's workspace. One to defer comes from this pool, as null
// when out of memory.
lt_construct *lt_construct_take(void);
void lt_construct_return(lt_construct *construct);

// Starts it. If that sets the task's `work`, the task owns the construct from the end of its
// routine on, and a later failure stops the program. Else it is complete, and still the caller's.
LT_MUST_USE lt_status lt_construct_defer(lt_device *device, lt_construct *construct,
                                         lt_task_run *task);

// As lt_construct_defer, for a batch of copies or fills that the caller has put into an empty plan.
LT_MUST_USE lt_status lt_construct_defer_batch(lt_device *device, lt_construct *construct,
                                               lt_task_run *task);

// Such a routine has returned success long since, so the program cannot be told any other way.
_Noreturn void lt_stop_for_routine(lt_status failure);

// The short way to defer a target construct whose data is present and stays so. It is queued on the
// device behind the leaders of the calling task, and may lead others. False, with nothing done, if
// the data, the device or the task does not allow that.
bool lt_construct_defer_resident(lt_device *device, const lt_item_arrays *items, lt_launch *launch,
                                 lt_status *status);

// A few tens of MiB. One vast deep copy is no reason to keep its lists for ever.
static inline void lt_construct_trim(lt_construct *construct) {
  enum { MOST_KEPT = 1 << 18 };
  lt_plan *plan = &construct->plan;
  if (LT_UNLIKELY(plan->items.capacity + plan->batch.ops.capacity > MOST_KEPT))
    lt_plan_destroy(plan);
}

// In the child of a fork.
void lt_constructs_forget(void);

#endif
