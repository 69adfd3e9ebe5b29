// A rank's place in an MPI job, which the command holds in a memory file for the one process that
// takes it: the program on rank 0, and a worker elsewhere.
#ifndef LIGHTER_BACKEND_CLUSTER_RANK_RECORD_H
#define LIGHTER_BACKEND_CLUSTER_RANK_RECORD_H

#include "base/source.h"
#include "base/status.h"

#include <limits.h>
#include <stdatomic.h>

// Private, hence outside the LIGHTER_ names. It holds the file's path.
#define LT_RANK_RECORD_VARIABLE "_LIGHTER_RANK_RECORD"

typedef struct {
  char version[16];
  int rank;
  atomic_bool is_taken;
  _Atomic enum { LT_RANK_BEFORE_MPI, LT_RANK_STARTS_MPI, LT_RANK_HAS_TRIED_MPI } stage;
  char mpi_module[PATH_MAX];
  lt_label last_kernel; // its source line, for the command to name if the worker is killed
} lt_rank_record;

LT_MUST_USE lt_status lt_rank_record_find(lt_rank_record **record);

// Fails if any process has taken it before, since MPI lets a rank start only once.
LT_MUST_USE lt_status lt_rank_record_take(lt_rank_record **record);

#endif
