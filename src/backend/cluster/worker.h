// Rank 0's side of a job: what it knows of each other rank, and how it keeps in touch.
#ifndef LIGHTER_BACKEND_CLUSTER_WORKER_H
#define LIGHTER_BACKEND_CLUSTER_WORKER_H

#include "backend/cluster/heartbeat.h"
#include "backend/cluster/messages.h"
#include "backend/remote/device.h"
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

// The handshake, and which of the workers' devices are offered.

typedef struct {
  lt_worker *worker;
  int index; // among that worker's devices
  lt_greeted_device is;
} lt_rank_device;

typedef LT_VECTOR(lt_rank_device) lt_rank_devices;

// Takes every worker's greeting, even after one has been refused. `devices` starts zeroed, and gets
// the GPUs by rank and then the CPU devices.
LT_MUST_USE lt_status lt_handshake(lt_workers workers, lt_rank_devices *devices);

// Rank 0's thread that keeps in touch with the workers, from their start to their dismissal.

// After a failure there is no thread, but the rest works.
LT_MUST_USE lt_status lt_supervisor_start(lt_workers workers);

// Consumes the cause. The job ends soon after, by a construct's error or else the supervisor's.
void lt_supervisor_lose(lt_worker *worker, lt_status cause);

// Dismisses the workers and finishes MPI, or aborts the job if one is lost.
void lt_supervisor_end(bool has_failed);

// The transport to a worker in an MPI job.

// The device's `link` is this whole structure.
typedef struct {
  lt_remote_device remote;
  lt_worker *worker;
} lt_cluster_device;

extern const lt_transport lt_mpi_transport;

// In the child of a fork, which is no rank of the job.
void lt_mpi_links_forget(void);

#endif
