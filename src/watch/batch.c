// Telling watchers of a batch's operations, each with its item and its time.
#include "base/clock.h"
#include "watch/watch.h"

// What an operation costs whatever its size, in bytes' worth, when a batch's time is shared out.
enum { FIXED_COST = 256 };

// Goes through a batch in pieces. Copies of neighbouring items were joined, and come apart again.
typedef struct {
  const lt_plan *plan; // null for a routine
  const lt_batch *batch;
  size_t op, done, owner;
  lt_op piece;
  const lt_item *item;
} cursor;

static bool advance(cursor *at) {
  if (at->op == at->batch->ops.count) return false;
  const lt_op_owner *owner =
      at->plan && at->owner < at->plan->owners.count ? &at->plan->owners.at[at->owner] : NULL;
  bool is_owners_last = owner && owner->last_op == at->op;
  const lt_op *op = &at->batch->ops.at[at->op];
  size_t end = is_owners_last ? owner->last_size : op->size;
  at->piece = (lt_op){op->kind, op->rows, op->to + at->done, op->from + at->done, end - at->done};
  at->item = owner ? owner->item : NULL;
  at->owner += is_owners_last;
  at->op += end == op->size;
  at->done = end == op->size ? 0 : end;
  return true;
}

// It points into the cursor.
static lt_operation describe(const cursor *at) {
  static const lt_operation_kind kinds[] = {[LT_OP_COPY_IN] = LT_OPERATION_COPY_IN,
                                            [LT_OP_COPY_OUT] = LT_OPERATION_COPY_OUT,
                                            [LT_OP_COPY_ACROSS] = LT_OPERATION_COPY_ACROSS,
                                            [LT_OP_STORE] = LT_OPERATION_ATTACH,
                                            [LT_OP_FILL] = LT_OPERATION_FILL,
                                            [LT_OP_LAUNCH] = LT_OPERATION_LAUNCH};
  const lt_op *op = &at->piece;
  const lt_item *item = at->item;
  bool is_out = op->kind == LT_OP_COPY_OUT;
  lt_operation operation = {.kind = kinds[op->kind],
                            .is_private = item && (item->flags & LT_ITEM_PRIVATE),
                            .host = is_out ? op->to : op->from,
                            .device = is_out ? op->from : op->to,
                            .size = op->size,
                            .rows = lt_batch_rows(at->batch, op),
                            .item = item,
                            .name = item ? lt_item_name(item) : NULL};
  if (op->kind == LT_OP_STORE) operation.host = (uintptr_t)&op->from;
  if (op->kind == LT_OP_FILL) operation.host = 0, operation.byte = (uint8_t)op->from;
  return operation;
}

static lt_status run_stepwise(lt_activity *activity, const lt_batch *batch) {
  const lt_watched_device *device = activity->device;
  lt_batch step = *batch;
  step.fresh.count = 0;
  for (cursor at = {.plan = activity->plan, .batch = batch}; advance(&at);) {
    if (at.piece.kind == LT_OP_NOTIFY) {
      batch->notify(batch->notify_argument);
      continue;
    }
    lt_operation operation = describe(&at);
    step.ops = (__typeof__(step.ops)){&at.piece, 1, 1};
    LT_TELL(activity->watchers, begin_operation, activity, &operation);
    operation.start_ns = lt_now_ns();
    lt_status status = lt_backend_run(device->backend, device->handle, &step);
    operation.has_failed = status != LT_OK;
    lt_watch_end_operation(activity, &operation);
    if (status) return status;
  }
  return LT_OK;
}

static size_t cost_of(const cursor *at) {
  if (at->piece.kind == LT_OP_NOTIFY) return 0;
  return FIXED_COST + at->piece.size * lt_batch_rows(at->batch, &at->piece).count;
}

static lt_status end_operations(lt_activity *activity, const lt_batch *batch, lt_status status) {
  uint64_t spent = lt_now_ns() - activity->batch_ns, kernel = LT_MIN(activity->kernel_ns, spent);
  uint64_t origin = activity->batch_ns, reached = origin;
  const cursor first = {.plan = activity->plan, .batch = batch};
  size_t total = 0, so_far = 0;
  activity->kernel_ns = 0;
  for (cursor at = first; advance(&at);) total += cost_of(&at);
  for (cursor at = first; advance(&at);) {
    if (at.piece.kind == LT_OP_NOTIFY) continue;
    lt_operation operation = describe(&at);
    if (at.piece.kind == LT_OP_LAUNCH) origin += kernel;
    so_far += cost_of(&at);
    operation.start_ns = reached;
    reached = operation.end_ns =
        origin + (uint64_t)((double)(spent - kernel) * ((double)so_far / (double)total));
    operation.has_failed = status != LT_OK;
    LT_TELL(activity->watchers, end_operation, activity, &operation);
  }
  return status;
}

// A kernel may run on this stack, which should not shrink by much for being watched.
LT_NOINLINE void lt_watch_before_submit(lt_activity *activity, const lt_batch *batch) {
  for (cursor at = {.plan = activity->plan, .batch = batch}; advance(&at);) {
    if (at.piece.kind == LT_OP_NOTIFY) continue;
    lt_operation operation = describe(&at);
    LT_TELL(activity->watchers, begin_operation, activity, &operation);
  }
  activity->batch_ns = lt_now_ns();
}

lt_status lt_watch_submit(lt_activity *activity, const lt_batch *batch, lt_backend_queue **queue) {
  if (activity->watchers & LT_WATCH_STEPWISE) return run_stepwise(activity, batch);
  const lt_watched_device *device = activity->device;
  lt_watch_before_submit(activity, batch);
  uint64_t hashing_ns = activity->copy_hashes.spent_ns;
  lt_copy_watcher = &activity->copy_hashes;
  lt_status status = device->backend->submit(device->handle, batch, queue);
  lt_copy_watcher = NULL;
  activity->batch_ns += activity->copy_hashes.spent_ns - hashing_ns;
  return *queue ? status : end_operations(activity, batch, status);
}

lt_status lt_watch_wait(lt_activity *activity, const lt_batch *batch, lt_backend_queue *queue,
                        lt_status submitted) {
  const lt_watched_device *device = activity->device;
  return end_operations(activity, batch,
                        lt_backend_wait(device->backend, device->handle, queue, submitted));
}
