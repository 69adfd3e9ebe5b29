// The handshake, and which of the workers' devices are offered.
#ifndef LIGHTER_BACKEND_CLUSTER_ROSTER_H
#define LIGHTER_BACKEND_CLUSTER_ROSTER_H

#include "backend/cluster/messages.h"
#include "backend/cluster/worker.h"

typedef struct {
  lt_worker *worker;
  int index; // among that worker's devices
  lt_greeted_device is;
} lt_roster_entry;

typedef LT_VECTOR(lt_roster_entry) lt_roster;

// Takes every worker's greeting, even after one has been refused. `roster` starts zeroed, and gets
// the GPUs by rank and then the CPU devices.
LT_MUST_USE lt_status lt_roster_gather(lt_workers workers, lt_roster *roster);

#endif
