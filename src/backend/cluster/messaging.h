// MPI for any number of threads. No call into it blocks, so they can share it behind one lock, and
// a thread that waits can sleep, which it would not inside MPI.
#ifndef LIGHTER_BACKEND_CLUSTER_MESSAGING_H
#define LIGHTER_BACKEND_CLUSTER_MESSAGING_H

#include "backend/cluster/mpi_module.h"
#include "backend/cluster/rank_record.h"

#define LT_MILLISECOND ((uint64_t)1000 * 1000)

// `guard` is null in a process without one.
LT_MUST_USE lt_status lt_mpi_start(lt_rank_record *record, lt_mpi_guard *guard, int *rank_count);

// Any use of MPI after these fails.
void lt_mpi_finish(void);
_Noreturn void lt_mpi_abort(void);

LT_MUST_USE lt_status lt_mpi_send(lt_route to, const void *bytes, size_t size, lt_message *message);
LT_MUST_USE lt_status lt_mpi_receive(lt_route from, void *room, size_t size, lt_message *message);

// Clears `is_pending` if the message is through.
LT_MUST_USE lt_status lt_mpi_poll(lt_message *message);

// Gives up on an incoming message, if it is still pending.
void lt_mpi_withdraw(lt_message *message);

// For a signal handler.
bool lt_mpi_is_in_call(void);

// How to wait. All may be zero.
typedef struct {
  lt_status (*check)(void *argument); // a failure ends a long wait
  void *argument;
  uint64_t busy_ns;  // to poll without sleeping, beyond the usual millisecond
  uint64_t limit_ns; // to return after, with the message still pending
} lt_patience;

LT_MUST_USE lt_status lt_mpi_await(lt_message *message, const lt_patience *patience);

// Sends and waits until the bytes are free again.
LT_MUST_USE lt_status lt_mpi_deliver(lt_route to, const void *bytes, size_t size,
                                     const lt_patience *patience);

#endif
