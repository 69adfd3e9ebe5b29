// The gates and bridges between target tasks and those whose dependences libomp tracks; see task.h.
#ifndef LIGHTER_HOST_LIBOMP_NOWAIT_HOST_TASKS_H
#define LIGHTER_HOST_LIBOMP_NOWAIT_HOST_TASKS_H

#include "host/libomp/nowait/task.h"

static inline const void *lt_current_task(int32_t thread) {
  return __kmpc_omp_get_target_async_handle_ptr(thread);
}

// For a host task, or else a wait, of the current task. Returns the dependences to give libomp:
// `list`, or a longer one from malloc that also names a bridge.
lt_dependence *lt_host_tasks_bridge(int32_t thread, lt_dependence *list, int32_t *count,
                                    bool is_task);

// False only if no unfinished host task can precede a target task with these dependences.
bool lt_host_tasks_may_precede(const void *parent, const lt_dependence *list, size_t count);

// Unblocks the task once those that do have completed.
void lt_host_tasks_gate(lt_target_task *task, int32_t thread, lt_dependence *list, int32_t count);

void lt_host_tasks_note_complete(const void *parent);

// Some may have been made before Lighter could see them.
void lt_host_tasks_assume_unseen(void);

#endif
