// How two ranks know that the other is still there. MPI itself would wait for ever.
#ifndef LIGHTER_BACKEND_CLUSTER_PULSE_H
#define LIGHTER_BACKEND_CLUSTER_PULSE_H

#include "backend/cluster/messaging.h"

// Starts zeroed. Its owner clears `silent_ns` whenever it hears from the other rank.
typedef struct {
  lt_message sent;
  uint64_t silent_ns, unsent_ns;
} lt_pulse;

// The time since the last call, leaving out any for which this process was suspended.
uint64_t lt_pulse_elapsed(uint64_t *last_ns);

// Sends a pulse if one is due. Fails once the other rank has been silent for too long.
LT_MUST_USE lt_status lt_pulse_beat(lt_pulse *pulse, int rank, uint64_t elapsed_ns);

// 0 if there is none.
uint64_t lt_pulse_timeout_ns(void);

#endif
