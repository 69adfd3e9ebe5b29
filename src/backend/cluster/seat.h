// A rank's place in an MPI job, which the command holds in a memory file for the one process that
// takes it: the program on rank 0, and a worker elsewhere.
#ifndef LIGHTER_BACKEND_CLUSTER_SEAT_H
#define LIGHTER_BACKEND_CLUSTER_SEAT_H

#include "base/source.h"
#include "base/status.h"

#include <limits.h>
#include <stdatomic.h>

// Private, hence outside the LIGHTER_ names. It holds the file's path.
#define LT_SEAT_VARIABLE "_LIGHTER_SEAT"

typedef struct {
  char version[16];
  int rank;
  atomic_bool is_taken;
  _Atomic enum { LT_SEAT_BEFORE_MPI, LT_SEAT_STARTS_MPI, LT_SEAT_HAS_TRIED_MPI } stage;
  char mpi_module[PATH_MAX];
  lt_label last_kernel; // its source line, for the command to name if the worker is killed
} lt_seat;

LT_MUST_USE lt_status lt_seat_find(lt_seat **seat);

// Fails if any process has taken it before, since MPI lets a rank start only once.
LT_MUST_USE lt_status lt_seat_take(lt_seat **seat);

#endif
