#include "backend/hsa/queue.h"

#include "backend/hsa/fault.h"
#include "base/backoff.h"

lt_status lt_hsa_queue_create(lt_gpu_context *context, lt_hsa_queue *queue) {
  const uint32_t unknown_size = UINT32_MAX; // of private and of team memory
  lt_hsa_result result = context->hsa->queue_create(
      context->agent, context->queue_size, LT_HSA_QUEUE_TYPE_MULTI, lt_hsa_fault_in_queue, context,
      unknown_size, unknown_size, &queue->ring);
  return lt_hsa_check(context->hsa, result, "create a queue on the GPU");
}

static lt_status take_locked(lt_gpu_context *context, lt_hsa_queue **queue) {
  lt_hsa_queue *best = context->queues;
  for (unsigned i = 1; i < context->queue_count && best->users; i++)
    if (context->queues[i].users < best->users) best = &context->queues[i];
  if (!context->queue_count || (best->users && context->queue_count < context->most_queues)) {
    lt_status status = lt_hsa_queue_create(context, &context->queues[context->queue_count]);
    if (status && !context->queue_count) return status;
    if (status) context->most_queues = context->queue_count;
    else best = &context->queues[context->queue_count++];
    lt_status_free(status);
  }
  best->users++;
  *queue = best;
  return LT_OK;
}

lt_status lt_hsa_queue_take(lt_gpu_context *context, lt_hsa_queue **queue) {
  lt_mutex_lock(&context->lock);
  lt_status status = take_locked(context, queue);
  lt_mutex_unlock(&context->lock);
  return status;
}

// The read index is asked for only once the last answer has been used up.
static lt_status await_room(lt_gpu_context *context, lt_hsa_queue *queue) {
  for (lt_backoff backoff = {0}; queue->written - queue->read > queue->ring->size;) {
    LT_TRY(lt_hsa_fault_check(context));
    queue->read = context->hsa->queue_load_read_index_scacquire(queue->ring);
    if (queue->written - queue->read > queue->ring->size) lt_backoff_wait(&backoff);
  }
  return LT_OK;
}

// The GPU may take a packet as soon as its header is valid, even before the doorbell rings.
static void write_packet(const lt_hsa_ring *ring, uint64_t index, const lt_hsa_packet *packet) {
  lt_hsa_packet *slot = (lt_hsa_packet *)ring->base_address + (index & (ring->size - 1));
  memcpy(&slot->words[1], &packet->words[1], sizeof *packet - sizeof *packet->words);
  __atomic_store_n(&slot->words[0], packet->words[0], __ATOMIC_RELEASE);
}

// The lock keeps the doorbell's values rising.
lt_status lt_hsa_queue_push(lt_gpu_context *context, lt_hsa_queue *queue,
                            const lt_hsa_packet *packets, unsigned count) {
  lt_mutex_lock(&queue->lock);
  uint64_t first = context->hsa->queue_add_write_index_relaxed(queue->ring, count);
  queue->written = first + count;
  lt_status status = await_room(context, queue);
  if (!status) {
    for (unsigned i = 0; i < count; i++) write_packet(queue->ring, first + i, &packets[i]);
    context->hsa->signal_store_screlease(queue->ring->doorbell_signal, (int64_t)queue->written - 1);
  }
  lt_mutex_unlock(&queue->lock);
  return status;
}
