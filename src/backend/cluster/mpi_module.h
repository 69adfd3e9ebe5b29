// What Lighter asks of an MPI library. Libraries differ in their handles and constants, so there is
// a module for each family, built from tools/mpi. The caller keeps calls from overlapping.
#ifndef LIGHTER_BACKEND_CLUSTER_MPI_MODULE_H
#define LIGHTER_BACKEND_CLUSTER_MPI_MODULE_H

#include "base/compiler.h"

#define LT_MPI_SYMBOL "lt_mpi_module_table"

// A variable of the guard that the command preloads: see tools/mpi/guard.c.
#define LT_GUARD_SYMBOL "lt_mpi_guard_table"

typedef struct {
  // The runtime sets these two, once each. Any thread may call them, also in a signal handler.
  void (*_Atomic before_sudden_exit)(void);
  bool (*_Atomic is_in_mpi)(void); // whether this thread is
  // Exit handlers that are registered inside MPI wait for this, which comes once, just before
  // MPI_Finalize. It runs none, but hands them back to the C library.
  void (*release_exit_handlers)(void);
} lt_mpi_guard;

enum { LT_ANY_RANK = -1, LT_MPI_TEXT_SIZE = 512 };

typedef struct {
  int rank, tag;
} lt_route;

// A message on its way out or in.
typedef struct {
  uint32_t request; // the module's number for it
  bool is_pending, is_incoming;
  int rank;    // these two are known once it has come in
  size_t size; // below 2 GiB
} lt_message;

// Any thread may call, but one at a time: messaging.c has the lock. Only `start` and `finish`
// block, and MPI wants those on one thread. Those that return a number give MPI's error code, or 0.
// The caller owns each message and its bytes, which stay where they are until it is no longer
// pending.
typedef struct {
  const char *version; // of Lighter; the rest is of no use if that differs
  // Once, before the others. On failure `why` has the cause, and nothing else may be called.
  bool (*start)(int *rank, int *count, char why[LT_MPI_TEXT_SIZE]);
  // These two start a message. The caller sets its `is_pending` and `is_incoming`.
  int (*send)(lt_route to, const void *bytes, size_t size, lt_message *message);
  int (*receive)(lt_route from, void *room, size_t size, lt_message *message);
  int (*poll)(lt_message *message);      // clears `is_pending` when it is through or has failed
  void (*withdraw)(lt_message *message); // an incoming one; waits for that, but not for long
  void (*explain)(int error, char text[LT_MPI_TEXT_SIZE]);
  void (*finish)(void);          // ends all messages, waits for the other ranks, and is last
  void (*abort_job)(int status); // ends every rank
} lt_mpi_module;

#endif
