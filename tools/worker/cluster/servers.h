// The threads that take rank 0's requests. One at a time listens, and carries out what it hears by
// itself, which saves waking a thread. If that takes long, the main thread calls on another.
#ifndef LIGHTER_WORKER_CLUSTER_SERVERS_H
#define LIGHTER_WORKER_CLUSTER_SERVERS_H

#include "backend/cluster/rank_record.h"
#include "offer.h"

void lt_servers_prepare(lt_rank_offer *offer, lt_rank_record *record);

// For the main thread, about every millisecond.
void lt_servers_tend(void);

// Once rank 0 will ask no more.
void lt_servers_stop_listening(void);

#endif
