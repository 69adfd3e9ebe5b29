#include "observe/batch.h"

#include "observe/dispatch.h"

enum { MOST_TOGETHER = 256 };
// What a copy costs whatever its size, in bytes' worth, when a run's time is shared out.
enum { FIXED_COST = 256 };

// Copies come nearly in the order of their items, so each search goes on from the last.
typedef struct {
  const lt_plan *plan;
  size_t next, steps_left;
} item_search;

typedef struct {
  lt_activity *activity;
  const lt_batch *batch;
  size_t count;
  lt_op ops[MOST_TOGETHER + 1]; // and a notification
  lt_operation *operations;
  bool has_sent; // part of the batch, so that its fresh memory is no longer all fresh
} run;

static bool serves(const lt_item *item, const lt_op *op) {
  bool is_in = op->kind == LT_OP_COPY_IN;
  uintptr_t host = is_in ? op->from : op->to;
  if (item->flags & LT_ITEM_ATTACH) return is_in && host - item->base < item->size;
  return (item->flags & (is_in ? LT_ITEM_TO : LT_ITEM_FROM)) &&
         !(item->flags & (LT_ITEM_STRIDED | LT_ITEM_LITERAL | LT_ITEM_QUERY)) &&
         host - item->begin < item->size;
}

static const lt_item *find_strided(const lt_plan *plan, const lt_op *op) {
  uintptr_t host = op->kind == LT_OP_COPY_IN ? op->from : op->to;
  const lt_item *nearest = NULL;
  if (plan->item_flags & LT_ITEM_STRIDED)
    LT_FOR_EACH(const lt_item, item, plan->items)
      if ((item->flags & LT_ITEM_STRIDED) && item->base <= host &&
          (!nearest || item->base > nearest->base))
        nearest = item;
  return nearest;
}

static const lt_item *find_item(item_search *search, const lt_op *op) {
  const lt_plan *plan = search->plan;
  if (!plan || op->kind > LT_OP_COPY_OUT) return NULL;
  for (size_t tried = 0; !op->rows && tried < plan->items.count; tried++) {
    const lt_item *item = &plan->items.at[search->next];
    if (serves(item, op)) return item;
    if (!search->steps_left) break;
    search->steps_left--;
    search->next = (search->next + 1) % plan->items.count;
  }
  return find_strided(plan, op);
}

// Copies of neighbouring variables were joined, and are told apart again.
static lt_op take_piece(lt_op *rest, const lt_item *item) {
  lt_op piece = *rest;
  if (item && !(item->flags & (LT_ITEM_STRIDED | LT_ITEM_ATTACH))) {
    uintptr_t host = rest->kind == LT_OP_COPY_IN ? rest->from : rest->to;
    piece.size = LT_MIN(rest->size, item->begin + item->size - host);
  }
  rest->to += piece.size;
  rest->from += piece.size;
  rest->size -= piece.size;
  return piece;
}

static lt_operation describe(const lt_batch *batch, const lt_op *op, const lt_item *item) {
  static const lt_operation_kind kinds[] = {[LT_OP_COPY_IN] = LT_OPERATION_COPY_IN,
                                            [LT_OP_COPY_OUT] = LT_OPERATION_COPY_OUT,
                                            [LT_OP_COPY_ACROSS] = LT_OPERATION_COPY_ACROSS,
                                            [LT_OP_STORE] = LT_OPERATION_ATTACH,
                                            [LT_OP_FILL] = LT_OPERATION_FILL,
                                            [LT_OP_LAUNCH] = LT_OPERATION_LAUNCH};
  bool is_out = op->kind == LT_OP_COPY_OUT;
  lt_operation operation = {.kind = kinds[op->kind],
                            .is_private = item && (item->flags & LT_ITEM_PRIVATE),
                            .host = is_out ? op->to : op->from,
                            .device = is_out ? op->from : op->to,
                            .size = op->size,
                            .rows = op->rows ? batch->rows.at[op->rows - 1] : (lt_rows){.count = 1},
                            .name = item && !(item->flags & LT_ITEM_ATTACH) ? item->name : NULL,
                            .item = item};
  if (op->kind == LT_OP_STORE) operation.host = (uintptr_t)&op->from;
  if (op->kind == LT_OP_FILL) operation.host = 0, operation.byte = (uint8_t)op->from;
  return operation;
}

static lt_status send(const run *pending, size_t count) {
  const lt_observed_device *device = pending->activity->device;
  lt_batch part = *pending->batch;
  part.ops.at = (lt_op *)pending->ops;
  part.ops.count = part.ops.capacity = count;
  if (pending->has_sent) part.fresh.count = 0;
  return lt_backend_run(device->backend, device->handle, &part);
}

static lt_status flush(run *pending, bool notifies) {
  size_t count = pending->count, total = 0, so_far = 0;
  if (notifies) pending->ops[count] = (lt_op){.kind = LT_OP_NOTIFY};
  if (!count && !notifies) return LT_OK;
  for (size_t i = 0; i < count; i++) {
    lt_dispatch_begin_operation(pending->activity, &pending->operations[i]);
    total += FIXED_COST + lt_operation_bytes(&pending->operations[i]);
  }
  uint64_t start = lt_now_ns(), at = start;
  lt_status status = send(pending, count + notifies);
  double spent = (double)(lt_now_ns() - start);
  for (size_t i = 0; i < count; i++) {
    lt_operation *operation = &pending->operations[i];
    so_far += FIXED_COST + lt_operation_bytes(operation);
    operation->start_ns = at;
    at = operation->end_ns = start + (uint64_t)(spent * ((double)so_far / (double)total));
    operation->has_failed = status != LT_OK;
    lt_dispatch_end_operation(pending->activity, operation);
  }
  pending->count = 0;
  pending->has_sent = true;
  return status;
}

static lt_status run_in_parts(run *pending, size_t most, const lt_observed_device *source) {
  const lt_plan *plan = pending->activity->plan;
  item_search search = {plan, 0, plan ? 8 * plan->items.count + 4096 : 0};
  LT_FOR_EACH(const lt_op, op, pending->batch->ops) {
    if (op->kind == LT_OP_NOTIFY || op->kind == LT_OP_LAUNCH)
      LT_TRY(flush(pending, op->kind == LT_OP_NOTIFY));
    if (op->kind == LT_OP_NOTIFY) continue;
    lt_op rest = *op;
    do {
      if (pending->count == most) LT_TRY(flush(pending, false));
      const lt_item *item = find_item(&search, &rest);
      lt_op *piece = &pending->ops[pending->count];
      *piece = take_piece(&rest, item);
      pending->operations[pending->count] = describe(pending->batch, piece, item);
      pending->operations[pending->count++].source = source;
    } while (rest.size);
    if (op->kind == LT_OP_LAUNCH) LT_TRY(flush(pending, false));
  }
  return flush(pending, false);
}

lt_status lt_observe_batch(lt_activity *activity, const lt_batch *batch,
                           const lt_observed_device *source) {
  // A kernel may run on this stack, which should not shrink by much for being observed.
  enum { FEW = 16 };
  lt_operation few[FEW];
  size_t most = lt_dispatch_wants_single_operations() ? 1 : FEW;
  lt_operation *many =
      most > 1 && batch->ops.count > FEW ? malloc(MOST_TOGETHER * sizeof *many) : NULL;
  run pending;
  pending.activity = activity;
  pending.batch = batch;
  pending.count = 0;
  pending.operations = many ? many : few;
  pending.has_sent = false;
  lt_status status = run_in_parts(&pending, many ? MOST_TOGETHER : most, source);
  free(many);
  return status;
}
