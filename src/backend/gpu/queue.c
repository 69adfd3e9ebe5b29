#include "backend/gpu/queue.h"

static lt_status create(lt_gpu_device *device, lt_gpu_queue **queue) {
  lt_gpu_queue *created = calloc(1, sizeof *created);
  if (!created) return lt_out_of_memory();
  created->device = device;
  created->staging.buffer.kind = LT_MEMORY_PINNED_HOST;
  lt_status status = device->driver->open_stream(device->context, &created->stream);
  if (status) free(created);
  else *queue = created;
  return status;
}

lt_status lt_gpu_queue_take(lt_gpu_device *device, lt_gpu_queue **queue) {
  LT_TRY(lt_gpu_enter(device));
  lt_mutex_lock(&device->queue_lock);
  lt_gpu_queue *idle = device->idle_queues;
  if (idle) device->idle_queues = idle->next_idle;
  lt_mutex_unlock(&device->queue_lock);
  if (!idle) return create(device, queue);
  *queue = idle;
  return LT_OK;
}

lt_status lt_gpu_queue_follow(lt_gpu_queue *queue, lt_gpu_queue *leader) {
  if (!LT_VECTOR_RESERVE(queue->leaders, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(queue->leaders) = leader;
  lt_mutex_lock(&queue->device->queue_lock);
  leader->other_holders++;
  lt_mutex_unlock(&queue->device->queue_lock);
  return queue->device->driver->follow(queue->stream, leader->stream);
}

static void let_go_locked(lt_gpu_queue *queue) {
  if (queue->other_holders) {
    queue->other_holders--;
    return;
  }
  queue->next_idle = queue->device->idle_queues;
  queue->device->idle_queues = queue;
}

void lt_gpu_queue_return(lt_gpu_queue *queue) {
  lt_gpu_device *device = queue->device;
  queue->kernel = NULL;
  queue->to_notify = NULL;
  queue->is_done = queue->has_failed = false;
  lt_mutex_lock(&device->queue_lock);
  while (queue->leaders.count) let_go_locked(queue->leaders.at[--queue->leaders.count]);
  let_go_locked(queue);
  lt_mutex_unlock(&device->queue_lock);
}

void lt_gpu_queue_retire(lt_gpu_queue *queue) {
  lt_gpu_device *device = queue->device;
  lt_mutex_lock(&device->queue_lock);
  queue->next_idle = device->retired_queues;
  device->retired_queues = queue;
  lt_mutex_unlock(&device->queue_lock);
}

// clang does not say whether an object for `target` is for `targetsync` too, so each has a stream.
lt_status lt_gpu_foreign_handles(lt_backend_device *handle, lt_foreign_handles *handles) {
  lt_gpu_device *device = (lt_gpu_device *)handle;
  lt_gpu_queue *queue;
  LT_TRY(lt_gpu_queue_take(device, &queue));
  device->driver->foreign_handles(device->context, queue->stream, handles);
  handles->own = queue;
  return LT_OK;
}

lt_status lt_gpu_foreign_wait(const lt_foreign_handles *handles, bool ends) {
  lt_gpu_queue *queue = handles->own;
  LT_TRY(lt_gpu_enter(queue->device));
  LT_TRY(queue->device->driver->wait(queue->stream, LT_GPU_ALL_WORK));
  if (ends) lt_gpu_queue_return(queue);
  return LT_OK;
}
