// Who runs a target task, and when. task.h has the states.
#ifndef LIGHTER_HOST_NOWAIT_SCHEDULER_H
#define LIGHTER_HOST_NOWAIT_SCHEDULER_H

#include "host/nowait/task.h"

// Both are set before the first task.
extern lt_task_stopper *_Atomic lt_scheduler_stop;
extern int lt_scheduler_most_runners; // of each line

// On the thread that made it. Each of its `blockers` so far is for one lt_scheduler_unblock.
void lt_scheduler_submit(lt_target_task *task, int32_t thread, const lt_dependence *list,
                         size_t count);

// False if no target task precedes the bridge. Else it is the caller's to unblock, and is freed
// once it has fulfilled its event.
bool lt_scheduler_submit_bridge(lt_target_task *bridge, const lt_dependence *list, size_t count);

void lt_scheduler_unblock(lt_target_task *task);

bool lt_scheduler_has_tasks(void);

// Before a wait in libomp, which would spin. Runs the tasks that the wait includes, and sleeps
// while others run them. Returns when the rest, if any, are blocked.
void lt_scheduler_help(int32_t thread, const lt_task_wait *wait);

// Before a wait in which this thread has the host's tasks to run instead.
void lt_scheduler_offer_held(int32_t thread);

// Waits for the tasks made so far, but for the caller's own and those that stay blocked.
void lt_scheduler_drain(void);

// In the child of a fork, where the tasks are gone.
void lt_scheduler_forget(void);

#endif
