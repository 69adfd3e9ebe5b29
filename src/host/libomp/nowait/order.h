// For `lighter check`: which target tasks the program has not waited for, though they have ended.
//
// A *traced* task is run to its end as soon as it is made, so what it wrote is known before
// anything else happens. It counts as pending until its creator does something that may have waited
// for it. Only the first few of each construct are traced, and only where all such waits can be
// seen: outside parallel regions, or within `single` or `masked`.
#ifndef LIGHTER_HOST_LIBOMP_NOWAIT_ORDER_H
#define LIGHTER_HOST_LIBOMP_NOWAIT_ORDER_H

#include "base/object.h"
#include "host/libomp/nowait/task.h"

extern bool lt_order_is_traced;

// Redirects that object's `single` and `masked` constructs.
void lt_order_adopt(const lt_object *object);

// Before a target task is submitted. Sets its `trace`, or leaves that 0.
void lt_order_note_made(lt_target_task *task, bool is_gated, const lt_dependence *list,
                        size_t count);
// After that, and after offering it: waits for its routine, but not for ever.
void lt_order_await(uint64_t trace);
// Around its routine, with 0 afterwards.
void lt_order_note_running(uint64_t trace);

// The calling thread may have waited for its tasks in taskgroups this deep, or for those that
// conflict with these dependences.
void lt_order_note_wait(int least_taskgroup_depth);
void lt_order_note_dependences(const lt_dependence *list, size_t count);

// As in host.h.
uint64_t lt_order_current(void);
lt_task_order lt_order_of(uint64_t trace);
pid_t lt_order_creator_of(uint64_t trace);

#endif
