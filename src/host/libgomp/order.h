// For `lighter check`: which deferred work the program has not waited for, though it has ended.
//
// OpenACC's `async` work runs at once, and so does OpenMP's `nowait` outside a parallel region. The
// first few pieces from each place in the program are *traced*: they count as pending until
// something may have waited for them. In doubt, work counts as ordered.
#ifndef LIGHTER_HOST_LIBGOMP_ORDER_H
#define LIGHTER_HOST_LIBGOMP_ORDER_H

#include "host/host.h"

// All host threads share a device's queues.
typedef struct {
  int device, number;
} lt_gomp_queue;

// The calling thread does a piece of deferred work, from one of the first two to the third. `place`
// is the return address of the program's call, and `dependences` is libgomp's list, or null.
void lt_gomp_order_begin_async(lt_gomp_queue queue, const void *place);
void lt_gomp_order_begin_nowait(void *const *dependences, const void *place);
void lt_gomp_order_end(void);

// What comes next on the `waiter` follows the work so far. Null stands for the host.
void lt_gomp_order_wait(lt_gomp_queue queue, const lt_gomp_queue *waiter);
void lt_gomp_order_wait_all(int device, const lt_gomp_queue *waiter);

// The calling thread may have waited for its target tasks, or for those that these conflict with.
void lt_gomp_order_note_wait(void);
void lt_gomp_order_note_dependences(void *const *dependences);

// As in host.h.
uint64_t lt_gomp_order_current(void);
lt_task_order lt_gomp_order_of(uint64_t trace);
pid_t lt_gomp_order_creator_of(uint64_t trace);
void lt_gomp_order_forget(void); // in the child of a fork

#endif
