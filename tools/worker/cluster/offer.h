// The devices that a rank tells rank 0 of, which decides which of them the program gets.
#ifndef LIGHTER_WORKER_CLUSTER_OFFER_H
#define LIGHTER_WORKER_CLUSTER_OFFER_H

#include "../device.h"
#include "backend/cluster/messages.h"

typedef struct {
  lt_greeting greeting;
  lt_served_device devices[LT_WORKER_MOST_DEVICES];
  size_t count, gpu_count;
} lt_rank_offer;

// `offer` is zeroed. Returns the size of its greeting, which carries any failure.
size_t lt_rank_offer_make(lt_rank_offer *offer);

#endif
