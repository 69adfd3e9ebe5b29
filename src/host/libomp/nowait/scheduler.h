// Who runs a target task, and when. task.h has the states.
#ifndef LIGHTER_HOST_LIBOMP_NOWAIT_SCHEDULER_H
#define LIGHTER_HOST_LIBOMP_NOWAIT_SCHEDULER_H

#include "host/libomp/nowait/task.h"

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

// Target tasks that are left to libomp are only counted: when they are made, and as they run.
void lt_scheduler_note_libomp_task(void);
int32_t lt_scheduler_run_libomp_task(lt_task_routine *routine, int32_t thread, lt_omp_task *task,
                                     bool may_park);

// As `take_run` and `peek_run` in host.h.
lt_task_run *lt_scheduler_take_run(void);
lt_task_run *lt_scheduler_peek_run(void);

// For a task of libomp's that has left work behind. Clears the handle once that is complete.
void lt_scheduler_query(void **handle);

// How many tasks of either kind have not finished.
size_t lt_scheduler_backlog(void);

// Waits for the tasks made so far, unless the caller is in one. Those of a thread that goes on
// making them count only while it has at most `most_of_busy`. Gives up when all stay blocked for a
// second, or after `most_ms` if that is not 0, and returns how many it has given up on.
size_t lt_scheduler_drain(size_t most_of_busy, unsigned most_ms);

// Before the thread ends: waits until libomp has freed its tasks, but for those that stay blocked.
void lt_scheduler_await_creator(int32_t thread);

// In the child of a fork, where the tasks are gone.
void lt_scheduler_forget(void);

#endif
