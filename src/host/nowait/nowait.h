// Target tasks and their dependences, for the rest of the runtime. task.h tells how they are run.
#ifndef LIGHTER_HOST_NOWAIT_NOWAIT_H
#define LIGHTER_HOST_NOWAIT_NOWAIT_H

#include "base/status.h"
#include "host/nowait/task.h"

// For a task that has no single device.
#define LT_NO_DEVICE INT64_MIN

// Called as a task is made, with its device as compiled code names it. False leaves it to libomp.
typedef bool lt_task_placer(int64_t device, lt_task_place *place);

// Takes over the target tasks of the object that holds this address. Its constructors are running.
void lt_nowait_adopt(const void *address, lt_task_placer *placer, lt_task_stopper *stop);

typedef struct {
  void (*run)(void *argument);
  const void *argument; // the task gets a copy
  size_t argument_size;
  int depend_count;
  void *const *depend_objects; // omp_depend_t values
  int64_t device;              // in whose line it runs, or LT_NO_DEVICE
} lt_deferred;

LT_MUST_USE lt_status lt_nowait_defer(const lt_deferred *work);

void lt_nowait_wait_for(const lt_ident *ident, int32_t thread, int32_t count, lt_dependence *list);

// For the construct that a task's routine calls. Null if that has to block. Either way, any further
// construct of this routine has to.
lt_task_run *lt_nowait_take_run(void);

// That waits for the task's predecessors, which may still be in flight. This does not, and takes
// nothing: the caller either queues its work behind the run's leaders, or goes on to take the run.
lt_task_run *lt_nowait_peek_run(void);

// For a task of libomp's that has left work behind. Clears the handle once that is complete.
void lt_nowait_query(void **handle);

// At exit: waits for the target tasks that have been made so far, and warns of those that it gives
// up on. False if some are left, or another thread is still making them.
bool lt_nowait_finish(void);

// In the child of a fork.
void lt_nowait_forget(void);

#endif
