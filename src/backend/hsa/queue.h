// AQL queues, which the streams of a GPU take turns to use.
#ifndef LIGHTER_BACKEND_HSA_QUEUE_H
#define LIGHTER_BACKEND_HSA_QUEUE_H

#include "backend/hsa/context.h"

// Bits of a packet's header.
enum {
  LT_HSA_AFTER_ALL_EARLIER = 1 << LT_HSA_PACKET_HEADER_BARRIER,
  // The host and the copy engines are outside the GPU's caches.
  LT_HSA_SYSTEM_FENCES = LT_HSA_FENCE_SCOPE_SYSTEM << LT_HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                         LT_HSA_FENCE_SCOPE_SYSTEM << LT_HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
};

// `queue` is zeroed.
LT_MUST_USE lt_status lt_hsa_queue_create(lt_gpu_context *context, lt_hsa_queue *queue);

// One that no stream is using, if there is or can be one, and else the least used.
LT_MUST_USE lt_status lt_hsa_queue_take(lt_gpu_context *context, lt_hsa_queue **queue);
static inline void lt_hsa_queue_return(lt_hsa_queue *queue) { atomic_fetch_sub(&queue->users, 1); }

// Submits the packets with no other between them. Waits while the queue is full.
LT_MUST_USE lt_status lt_hsa_queue_push(lt_gpu_context *context, lt_hsa_queue *queue,
                                        const lt_hsa_packet *packets, unsigned count);

#endif
