// Constructs that give their thread back while the device works.
#ifndef LIGHTER_RUNTIME_DEFERRED_H
#define LIGHTER_RUNTIME_DEFERRED_H

#include "runtime/construct.h"

// A blocking construct lies in its thread's workspace. One to defer comes from this pool, as null
// when out of memory.
lt_construct *lt_construct_take(void);
void lt_construct_return(lt_construct *construct);

// Starts it. If that sets the task's `work`, the task owns the construct from the end of its
// routine on, and a later failure stops the program. Else it is complete, and still the caller's.
LT_MUST_USE lt_status lt_construct_defer(lt_device *device, lt_construct *construct,
                                         lt_task_run *task);

// The short way to defer a target construct whose data is present and stays so. It is queued on the
// device, which has `submit_after`, behind the leaders of the calling task, and may lead others.
// `known` is as for lt_construct_watch. False, with nothing done, if the data or the task does not
// allow that.
bool lt_construct_defer_resident(lt_device *device, lt_activity known, lt_launch *launch,
                                 lt_status *status);

// For the copies or the fill of a routine that ends in _async. The batch need not outlast the call.
LT_MUST_USE lt_status lt_defer_batch(lt_device *device, const lt_batch *batch, lt_activity known,
                                     lt_task_run *task);

// Such a routine has returned success long since, so the program cannot be told any other way.
_Noreturn void lt_stop_for_routine(lt_status failure);

// In the child of a fork.
void lt_constructs_forget(void);

#endif
