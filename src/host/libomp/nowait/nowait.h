// Target tasks and their dependences, as compiled code makes them. task.h tells how they are run.
#ifndef LIGHTER_HOST_LIBOMP_NOWAIT_NOWAIT_H
#define LIGHTER_HOST_LIBOMP_NOWAIT_NOWAIT_H

#include "host/libomp/nowait/task.h"

// Takes over the target tasks of the object that holds this address. Its constructors are running.
void lt_nowait_adopt(const void *address, lt_task_placer *placer, lt_task_stopper *stop,
                     bool traces_order);

void lt_nowait_wait_for(const lt_ident *ident, int32_t thread, int32_t count, lt_dependence *list);

// As `defer`, `finish_tasks` and `after_fork` in host.h.
LT_MUST_USE lt_status lt_nowait_defer(const lt_deferred *work);
bool lt_nowait_finish(void);
void lt_nowait_forget(void);

#endif
