// The order of target tasks among themselves. The caller holds the tasks' lock.
//
// Each address has a queue for the children of one task. A dependence is met when it is first in
// its queue, or all before it are of its own kind, and that is not `out`.
#ifndef LIGHTER_HOST_LIBOMP_NOWAIT_DEPENDENCES_H
#define LIGHTER_HOST_LIBOMP_NOWAIT_DEPENDENCES_H

#include "host/libomp/nowait/task.h"

// Stands for an address among that task's children. Neither 0 nor all ones. Should two ever
// coincide, tasks would only wait for each other without need.
static inline uintptr_t lt_dependence_key(const void *parent, intptr_t address) {
  uint64_t mixed = (uintptr_t)parent * UINT64_C(0x9e3779b97f4a7c15);
  return (((mixed ^ mixed >> 29) + (uint64_t)address) & UINT64_MAX >> 1) + 1;
}

static inline bool lt_dependences_go_together(lt_dependence_kind one, lt_dependence_kind other) {
  return one == other && one != LT_DEPEND_OUT;
}

// Adds to its `blockers` those that are not met. False, with nothing changed, without memory.
LT_MUST_USE bool lt_dependences_add(lt_target_task *task, const lt_dependence *list, size_t count);

// Appends the tasks that this leaves without blockers to `released`, by their `in_line`. One that
// is ahead has been started already, and only ceases to be ahead.
void lt_dependences_remove(lt_target_task *task, lt_list *released);

// Whether a sibling with these dependences would have to follow the task.
bool lt_dependences_conflict(const lt_target_task *task, const lt_dependence *list, size_t count);

// In the child of a fork.
void lt_dependences_forget(void);

#endif
