// What rank 0 knows of each other rank.
#ifndef LIGHTER_BACKEND_CLUSTER_WORKER_H
#define LIGHTER_BACKEND_CLUSTER_WORKER_H

#include "backend/cluster/heartbeat.h"
#include "base/vector.h"

typedef struct {
  int rank;
  char host[64];
  atomic_bool has_greeted;

  // Set once, `failure` last.
  int failed_channel; // whose request it came of, or -1
  int exit_status;    // from a kernel that called exit, or -1
  uint64_t failed_at_ns;
  _Atomic(lt_status) failure;
  atomic_bool is_lost; // it cannot even be dismissed

  // The supervisor's.
  lt_heartbeat heartbeat;
  lt_message dismissal;
  atomic_bool has_left;
} lt_worker;

typedef LT_VECTOR(lt_worker) lt_workers;

static inline LT_MUST_USE lt_status lt_worker_blame(const lt_worker *worker, lt_status cause) {
  return lt_status_wrap(cause, "rank %d on %s", worker->rank,
                        worker->has_greeted ? worker->host : "an unknown host");
}

#endif
