// Streams, and the AQL queues that those of a GPU take turns to use.
#include "backend/hsa/stream.h"

#include "base/backoff.h"

enum { SCRATCH_GRANULE = 64 << 10 };

// Bits of a packet's header.
enum {
  LT_HSA_AFTER_ALL_EARLIER = 1 << LT_HSA_PACKET_HEADER_BARRIER,
  // The host and the copy engines are outside the GPU's caches.
  LT_HSA_SYSTEM_FENCES = LT_HSA_FENCE_SCOPE_SYSTEM << LT_HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                         LT_HSA_FENCE_SCOPE_SYSTEM << LT_HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
};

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

// One that no stream is using, if there is or can be one, and else the least used.
static lt_status take_queue(lt_gpu_context *context, lt_hsa_queue **queue) {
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

// Submits them with no other between, and waits while the queue is full. The lock keeps the
// doorbell's values rising.
static lt_status push_packets(lt_gpu_context *context, lt_hsa_queue *queue,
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

lt_status lt_hsa_stream_open(lt_gpu_context *context, lt_gpu_stream **stream) {
  lt_gpu_stream *opened = calloc(1, sizeof *opened);
  if (!opened) return lt_out_of_memory();
  opened->context = context;
  *stream = opened;
  return LT_OK;
}

static lt_hsa_signal *signal_of(lt_gpu_stream *stream, uint64_t step) {
  return &stream->signals[(step - stream->origin) % LT_HSA_STREAM_SIGNALS];
}

// A copy that fails makes its signal negative, and the steps after it then never start.
static void look_for_failed_copy(lt_gpu_stream *stream, uint64_t steps) {
  for (uint64_t step = stream->complete; step < steps; step++)
    if (stream->context->hsa->signal_load_scacquire(*signal_of(stream, step)) < 0)
      lt_hsa_fault_record(stream->context, "a copy to or from the GPU failed");
}

static void become_idle(lt_gpu_stream *stream) {
  stream->origin = stream->started;
  stream->scratch.used = 0;
  if (stream->queue && stream->queue != &stream->own_queue) stream->queue->users--;
  stream->queue = NULL;
}

// The library spins at first and then sleeps. It is woken now and then, since no signal moves at a
// fault.
lt_status lt_hsa_stream_await(lt_gpu_stream *stream, uint64_t steps) {
  lt_gpu_context *context = stream->context;
  LT_TRY(lt_hsa_fault_check(context));
  while (stream->complete < steps) {
    if (context->hsa->signal_wait_scacquire(*signal_of(stream, steps - 1),
                                            LT_HSA_SIGNAL_CONDITION_LT, 1, context->wait_slice,
                                            LT_HSA_WAIT_STATE_BLOCKED) == 0)
      stream->complete = steps;
    else look_for_failed_copy(stream, steps);
    LT_TRY(lt_hsa_fault_check(context));
  }
  if (stream->complete == stream->started) become_idle(stream);
  return LT_OK;
}

// A step that has failed holds up the later ones, so only the first that is not complete matters.
lt_status lt_hsa_stream_query(lt_gpu_stream *stream, int mark, bool *is_done) {
  uint64_t steps = mark == LT_GPU_ALL_WORK ? stream->started : stream->marks[mark];
  while (stream->complete < steps) {
    int64_t value =
        stream->context->hsa->signal_load_scacquire(*signal_of(stream, stream->complete));
    if (value < 0) look_for_failed_copy(stream, steps);
    if (value) break;
    stream->complete++;
  }
  LT_TRY(lt_hsa_fault_check(stream->context));
  if (stream->complete == stream->started) become_idle(stream);
  *is_done = stream->complete >= steps;
  return LT_OK;
}

lt_status lt_hsa_stream_mark(lt_gpu_stream *stream, int mark) {
  stream->marks[mark] = stream->started;
  return LT_OK;
}

lt_status lt_hsa_stream_prepare(lt_gpu_stream *stream, lt_hsa_step *step) {
  const lt_hsa_library *hsa = stream->context->hsa;
  LT_TRY(lt_hsa_fault_check(stream->context));
  // A signal is free only when the step that waits for it is complete too.
  if (stream->started - stream->complete >= LT_HSA_STREAM_SIGNALS - 1)
    LT_TRY(lt_hsa_stream_await(stream, stream->started - LT_HSA_STREAM_SIGNALS / 2));
  lt_hsa_signal *done = signal_of(stream, stream->started);
  if (done->handle)
    hsa->signal_silent_store_relaxed(*done, 1); // a plain store would make a system call
  else LT_TRY(lt_hsa_check(hsa, hsa->signal_create(1, 0, NULL, done), "create a signal"));
  *step = (lt_hsa_step){.done = *done};
  if (stream->complete < stream->started) step->after = stream->last_signal;
  return LT_OK;
}

static lt_status grow_scratch(lt_gpu_stream *stream, size_t size) {
  lt_gpu_context *context = stream->context;
  size = lt_round_up(size, SCRATCH_GRANULE);
  unsigned char *larger = lt_hsa_allocate_on_host(context, context->host_pools.arguments, size);
  if (!larger) return lt_fail("cannot allocate %zu bytes for the arguments of kernels", size);
  if (stream->scratch.at) context->hsa->amd_memory_pool_free(stream->scratch.at);
  stream->scratch.at = larger;
  stream->scratch.size = size;
  return LT_OK;
}

// Kernels read their arguments while they run, so nothing is reused before the stream is idle.
lt_status lt_hsa_stream_scratch(lt_gpu_stream *stream, size_t size, size_t alignment,
                                unsigned char **scratch) {
  size = lt_round_up(LT_MAX(size, 1), LT_CACHE_LINE); // they also read ahead
  size_t start = lt_round_up(stream->scratch.used, alignment);
  if (!lt_fits(start, size, stream->scratch.size)) {
    if (stream->scratch.used) LT_TRY(lt_hsa_stream_await(stream, stream->started));
    if (size > stream->scratch.size) LT_TRY(grow_scratch(stream, size));
    start = 0;
  }
  stream->scratch.used = start + size;
  *scratch = stream->scratch.at + start;
  return LT_OK;
}

lt_status lt_hsa_stream_push(lt_gpu_stream *stream, lt_hsa_packet packet) {
  lt_hsa_step step;
  LT_TRY(lt_hsa_stream_prepare(stream, &step));
  if (stream->own_queue.ring && !stream->queue) stream->queue = &stream->own_queue;
  if (!stream->queue) LT_TRY(take_queue(stream->context, &stream->queue));
  packet.dispatch.completion_signal = step.done;
  packet.dispatch.header |= LT_HSA_SYSTEM_FENCES;
  // Only where it is needed, as it also waits for other streams' packets in a shared queue.
  if ((step.after.handle && stream->last_queue) || stream->queue == &stream->own_queue)
    packet.dispatch.header |= LT_HSA_AFTER_ALL_EARLIER;
  lt_hsa_packet packets[] = {
      {.barrier = {.header = LT_HSA_PACKET_TYPE_BARRIER_AND, .dep_signal = {step.after}}}, packet};
  bool follows_copy = step.after.handle && !stream->last_queue;
  LT_TRY(push_packets(stream->context, stream->queue, &packets[!follows_copy], 1U + follows_copy));
  lt_hsa_stream_commit(stream, step, stream->queue);
  return LT_OK;
}

// A barrier holds up the whole queue, so a chain keeps to its leader's and leaves the others free.
lt_status lt_hsa_stream_follow(lt_gpu_stream *stream, const lt_gpu_stream *leader) {
  if (!stream->queue && !stream->own_queue.ring && leader->last_queue &&
      leader->last_queue != &leader->own_queue) {
    stream->queue = leader->last_queue;
    stream->queue->users++;
  }
  return lt_hsa_stream_push(stream,
                            (lt_hsa_packet){.barrier = {.header = LT_HSA_PACKET_TYPE_BARRIER_AND,
                                                        .dep_signal = {leader->last_signal}}});
}
