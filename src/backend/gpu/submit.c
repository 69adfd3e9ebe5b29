#include "backend/gpu/submit.h"

#include "backend/gpu/copies.h"
#include "backend/gpu/launch.h"

enum { NOTIFY_MARK = 2 }; // the first two are the staging buffer's

static bool is_same_way(lt_op_kind one, lt_op_kind other) {
  return one == LT_OP_COPY_OUT ? other == one : other == LT_OP_COPY_IN || other == LT_OP_STORE;
}

static lt_status copy_across(lt_gpu_queue *queue, const lt_batch *batch, const lt_op *op) {
  lt_rows rows = lt_batch_rows(batch, op);
  const lt_gpu_device *source = batch->source;
  return queue->device->driver->copy(
      queue->stream, &(lt_gpu_copy){op->kind, op->to, op->from, op->size, rows, source->context});
}

static lt_status submit_other(lt_gpu_queue *queue, const lt_batch *batch, const lt_op *op) {
  const lt_gpu_driver *driver = queue->device->driver;
  switch (op->kind) {
  case LT_OP_LAUNCH: return lt_gpu_launch(queue, batch->launch);
  case LT_OP_FILL:
    return driver->fill(queue->stream, (lt_range){op->to, op->size}, (unsigned char)op->from);
  case LT_OP_NOTIFY:
    queue->to_notify = batch;
    queue->is_notify_marked = op + 1 < batch->ops.at + batch->ops.count;
    return queue->is_notify_marked ? driver->mark(queue->stream, NOTIFY_MARK) : LT_OK;
  default: return copy_across(queue, batch, op);
  }
}

static void notify(lt_gpu_queue *queue) {
  if (queue->to_notify) queue->to_notify->notify(queue->to_notify->notify_argument);
  queue->to_notify = NULL;
}

static lt_status submit_all(lt_gpu_queue *queue, const lt_batch *batch) {
  const lt_op *end = batch->ops.at + batch->ops.count;
  for (const lt_op *op = batch->ops.at, *next; op < end; op = next) {
    next = op + 1;
    if (op->kind != LT_OP_COPY_OUT && !is_same_way(LT_OP_COPY_IN, op->kind)) {
      LT_TRY(submit_other(queue, batch, op));
      continue;
    }
    while (next < end && is_same_way(op->kind, next->kind)) next++;
    LT_TRY(lt_gpu_copy_run(queue, batch, op, next));
  }
  return LT_OK;
}

lt_status lt_gpu_submit_after(lt_backend_device *device, const lt_batch *batch,
                              lt_backend_queue *const *leaders, size_t leader_count,
                              lt_backend_queue **handle) {
  lt_gpu_queue *queue;
  LT_TRY(lt_gpu_queue_take((lt_gpu_device *)device, &queue));
  *handle = (lt_backend_queue *)queue;
  lt_status status = LT_OK;
  for (size_t i = 0; !status && i < leader_count; i++)
    status = lt_gpu_queue_follow(queue, (lt_gpu_queue *)leaders[i]);
  if (!status) status = submit_all(queue, batch);
  queue->has_failed |= status != LT_OK;
  return status ? lt_gpu_blame(queue, status) : LT_OK;
}

lt_status lt_gpu_submit(lt_backend_device *device, const lt_batch *batch,
                        lt_backend_queue **handle) {
  return lt_gpu_submit_after(device, batch, NULL, 0, handle);
}

static bool notifies_early(const lt_gpu_queue *queue) {
  return queue->to_notify && queue->is_notify_marked && !queue->has_failed;
}

static lt_status query(lt_gpu_queue *queue) {
  const lt_gpu_driver *driver = queue->device->driver;
  LT_TRY(lt_gpu_enter(queue->device));
  if (notifies_early(queue)) {
    bool is_due = false;
    LT_TRY(driver->query(queue->stream, NOTIFY_MARK, &is_due));
    if (!is_due) return LT_OK;
    notify(queue);
  }
  return driver->query(queue->stream, LT_GPU_ALL_WORK, &queue->is_done);
}

bool lt_gpu_test(lt_backend_device *device, lt_backend_queue *handle) {
  (void)device;
  lt_gpu_queue *queue = (lt_gpu_queue *)handle;
  if (!queue->is_done && !queue->failure) queue->failure = query(queue);
  return queue->is_done || queue->failure;
}

static lt_status wait_for_all(lt_gpu_queue *queue) {
  lt_status status = queue->failure;
  queue->failure = LT_OK;
  // The kernel is already queued behind the copies, so this wait does not hold it up.
  if (!status && notifies_early(queue)) {
    status = queue->device->driver->wait(queue->stream, NOTIFY_MARK);
    if (!status) notify(queue);
  }
  if (!status) return lt_gpu_staging_drain(queue);
  queue->has_failed = true;
  lt_status_free(lt_gpu_staging_drain(queue));
  return status;
}

lt_status lt_gpu_finish(lt_backend_device *device, lt_backend_queue *handle) {
  (void)device;
  lt_gpu_queue *queue = (lt_gpu_queue *)handle;
  // Another thread may have done the testing.
  if (queue->is_done) queue->failure = lt_gpu_enter(queue->device);
  lt_status status = wait_for_all(queue);
  lt_gpu_launch_end(queue);
  if (status) {
    lt_gpu_queue_retire(queue);
    return lt_gpu_blame(queue, status);
  }
  if (!queue->has_failed) notify(queue);
  lt_gpu_queue_return(queue);
  return LT_OK;
}

lt_status lt_gpu_run(lt_gpu_device *device, lt_op op, const lt_launch *launch) {
  assert(!op.rows &&
         (op.kind == LT_OP_COPY_IN || op.kind == LT_OP_COPY_OUT || op.kind == LT_OP_LAUNCH));
  static const lt_backend steps = {.submit = lt_gpu_submit, .finish = lt_gpu_finish};
  return lt_backend_run(&steps, (lt_backend_device *)device,
                        &(lt_batch){.ops = {&op, 1, 1}, .launch = launch});
}
