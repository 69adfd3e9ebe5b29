#include "backend/copy.h"
#include "backend/gpu/memory.h"
#include "backend/gpu/queue.h"

// Large enough for several threads to share its filling, and for a copy's start to be no cost.
#define LARGE_HALF (8 * LT_MIB)

static void empty(lt_gpu_half *half, bool delivers) {
  if (delivers) {
    LT_FOR_EACH(const lt_gpu_delivery, due, half->deliveries) {
      if (due->row_count == 1) lt_copy((void *)due->host, due->staged, due->size);
      else
        lt_copy_rows((char *)due->host, due->staged, due->size,
                     &(lt_rows){due->row_count, due->host_pitch, due->size});
    }
  }
  half->used = half->deliveries.count = 0;
  half->is_marked = false;
}

static lt_status reclaim(lt_gpu_queue *queue, int index) {
  lt_gpu_half *half = &queue->staging.halves[index];
  if (half->is_marked && !queue->is_done) LT_TRY(queue->device->driver->wait(queue->stream, index));
  empty(half, true);
  return LT_OK;
}

lt_status lt_gpu_staging_drain(lt_gpu_queue *queue) {
  lt_gpu_staging *staging = &queue->staging;
  int older = !staging->current;
  bool can_overlap = !queue->has_failed && staging->halves[older].deliveries.count;
  lt_status first = can_overlap ? reclaim(queue, older) : LT_OK;
  lt_status second =
      queue->is_done ? LT_OK : queue->device->driver->wait(queue->stream, LT_GPU_ALL_WORK);
  empty(&staging->halves[older], false);
  empty(&staging->halves[staging->current], !first && !second && !queue->has_failed);
  if (!first) return second;
  lt_status_free(second);
  return first;
}

// Most programs' small copies fit the first size, which is quick to pin.
static lt_status grow(lt_gpu_queue *queue, size_t wanted) {
  lt_gpu_staging *staging = &queue->staging;
  bool is_small = !staging->buffer.size && wanted <= LT_GPU_LEAST_STAGING;
  if (staging->halves[0].used || staging->halves[1].used) LT_TRY(lt_gpu_staging_drain(queue));
  if ((!is_small && lt_gpu_grow_buffer(queue->device, &staging->buffer, 2 * LARGE_HALF)) ||
      lt_gpu_grow_buffer(queue->device, &staging->buffer, 2 * (size_t)LT_GPU_LEAST_STAGING))
    return LT_OK;
  return lt_fail("the host has no pinned memory left for copies");
}

static lt_status turn(lt_gpu_queue *queue) {
  lt_gpu_staging *staging = &queue->staging;
  LT_TRY(queue->device->driver->mark(queue->stream, staging->current));
  staging->halves[staging->current].is_marked = true;
  staging->current = !staging->current;
  return reclaim(queue, staging->current);
}

lt_status lt_gpu_staging_take(lt_gpu_queue *queue, size_t unit, size_t *size, char **room) {
  lt_gpu_staging *staging = &queue->staging;
  size_t used = staging->halves[staging->current].used;
  if (*size > staging->buffer.size / 2 - used) {
    if (staging->buffer.size < 2 * LARGE_HALF) LT_TRY(grow(queue, *size));
    else if (used) LT_TRY(turn(queue));
  }
  size_t half_size = staging->buffer.size / 2;
  lt_gpu_half *half = &staging->halves[staging->current];
  if (*size > half_size) *size = half_size - half_size % unit;
  *room = (char *)staging->buffer.address + (size_t)staging->current * half_size + half->used;
  half->used += lt_round_up(*size, LT_CACHE_LINE);
  return LT_OK;
}

lt_status lt_gpu_staging_deliver(lt_gpu_queue *queue, lt_gpu_delivery delivery) {
  lt_gpu_half *half = &queue->staging.halves[queue->staging.current];
  if (!LT_VECTOR_RESERVE(half->deliveries, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(half->deliveries) = delivery;
  return LT_OK;
}
