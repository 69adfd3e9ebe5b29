// The transport to a worker in an MPI job.
#ifndef LIGHTER_BACKEND_CLUSTER_LINK_H
#define LIGHTER_BACKEND_CLUSTER_LINK_H

#include "backend/cluster/worker.h"
#include "backend/remote/device.h"

// The device's `link` is this whole structure.
typedef struct {
  lt_remote_device remote;
  lt_worker *worker;
} lt_cluster_device;

extern const lt_transport lt_mpi_transport;

// In the child of a fork, which is no rank of the job.
void lt_mpi_links_forget(void);

#endif
