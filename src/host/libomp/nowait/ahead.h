// Starting a task *ahead*, while the tasks that it depends on are still in flight. That saves a
// trip through the host between dependent kernels, since the device keeps their order.
//
// A *leader* is a parked task whose work `can_lead`. A task may start ahead if it is blocked only
// by leaders of its own line, and its routine has made a leader there before. No other routine is
// sure to call a construct: that of `target nowait if(0)` runs the region itself. If the construct
// cannot follow after all, it waits for the leaders to end. A task that is ahead keeps its place in
// the graph and ends after them, so its own successors and its failure come in the usual order.
#ifndef LIGHTER_HOST_LIBOMP_NOWAIT_AHEAD_H
#define LIGHTER_HOST_LIBOMP_NOWAIT_AHEAD_H

#include "host/libomp/nowait/task.h"

// These three need the tasks' lock.

// For a task that has blockers. If true, it is ahead, and the caller offers it.
bool lt_ahead_admit(lt_target_task *task);
// For a task that is being parked. Appends those that this admits, by their `in_line`.
void lt_ahead_lead(lt_target_task *task, lt_list *admitted);
// Before the routine of a task that is ahead: lists its leaders, and keeps them from ending.
void lt_ahead_hold_leaders(lt_target_task *task, lt_task_run *run);

// After the routine.
void lt_ahead_release_leaders(lt_task_run *run);
// Releases them too, and returns once the run's task is no longer ahead.
void lt_ahead_fall_back(lt_task_run *run);

// For the poller, in place of the work's own `test`.
bool lt_ahead_test(lt_async_work *work);

// When code has been loaded, which may lie where other routines were.
void lt_ahead_forget_routines(void);

#endif
