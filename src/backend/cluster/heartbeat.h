// How two ranks know that the other is still there. MPI itself would wait for ever.
#ifndef LIGHTER_BACKEND_CLUSTER_HEARTBEAT_H
#define LIGHTER_BACKEND_CLUSTER_HEARTBEAT_H

#include "backend/cluster/messaging.h"

// Starts zeroed. Its owner clears `silent_ns` whenever it hears from the other rank.
typedef struct {
  lt_message sent;
  uint64_t silent_ns, unsent_ns;
} lt_heartbeat;

// The time since the last call, leaving out any for which this process was suspended.
uint64_t lt_heartbeat_elapsed(uint64_t *last_ns);

// Sends a heartbeat if one is due. Fails once the other rank has been silent for too long.
LT_MUST_USE lt_status lt_heartbeat_advance(lt_heartbeat *heartbeat, int rank, uint64_t elapsed_ns);

// 0 if there is none.
uint64_t lt_heartbeat_timeout_ns(void);

#endif
