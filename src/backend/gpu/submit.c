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
    return op + 1 == batch->ops.at + batch->ops.count ? LT_OK
                                                      : driver->mark(queue->stream, NOTIFY_MARK);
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
  // The kernel is already queued behind the copies, so this wait does not hold it up.
  if (queue->to_notify && end[-1].kind != LT_OP_NOTIFY) {
    LT_TRY(queue->device->driver->wait(queue->stream, NOTIFY_MARK));
    notify(queue);
  }
  return LT_OK;
}

lt_status lt_gpu_submit(lt_backend_device *device, const lt_batch *batch,
                        lt_backend_queue **handle) {
  lt_gpu_queue *queue = (lt_gpu_queue *)*handle;
  if (!queue) LT_TRY(lt_gpu_queue_take((lt_gpu_device *)device, &queue));
  *handle = (lt_backend_queue *)queue;
  lt_status status = submit_all(queue, batch);
  queue->has_failed |= status != LT_OK;
  return status ? lt_gpu_blame(queue, status) : LT_OK;
}

lt_status lt_gpu_finish(lt_backend_device *device, lt_backend_queue *handle) {
  (void)device;
  lt_gpu_queue *queue = (lt_gpu_queue *)handle;
  lt_status status = lt_gpu_staging_drain(queue);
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
  lt_backend_queue *queue = NULL;
  lt_batch batch = {.ops = {&op, 1, 1}, .launch = launch};
  lt_status submitted = lt_gpu_submit((lt_backend_device *)device, &batch, &queue);
  lt_status finished = queue ? lt_gpu_finish((lt_backend_device *)device, queue) : LT_OK;
  if (!submitted) return finished;
  lt_status_free(finished);
  return submitted;
}
