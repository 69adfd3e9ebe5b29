// The handshake, and which of the workers' devices are offered.
#ifndef LIGHTER_BACKEND_CLUSTER_HANDSHAKE_H
#define LIGHTER_BACKEND_CLUSTER_HANDSHAKE_H

#include "backend/cluster/messages.h"
#include "backend/cluster/worker.h"

typedef struct {
  lt_worker *worker;
  int index; // among that worker's devices
  lt_greeted_device is;
} lt_rank_device;

typedef LT_VECTOR(lt_rank_device) lt_rank_devices;

// Takes every worker's greeting, even after one has been refused. `devices` starts zeroed, and gets
// the GPUs by rank and then the CPU devices.
LT_MUST_USE lt_status lt_handshake(lt_workers workers, lt_rank_devices *devices);

#endif
