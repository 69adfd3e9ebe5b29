#include "runtime/transfer.h"

#include "runtime/deferred.h"
#include "runtime/workspace.h"

#include <string.h>

static lt_status list_copies(const lt_box *box, lt_op_kind kind, lt_batch *batch) {
  lt_op copy = {kind, 0, box->to.address, box->from.address, box->width};
  if (box->rank == 0) return lt_batch_add(batch, copy);
  size_t inner = box->rank - 1, indices[LT_BOX_MAX_RANK] = {0};
  lt_rows rows = {box->counts[inner], box->to.pitches[inner], box->from.pitches[inner]};
  for (;;) {
    LT_TRY(lt_batch_add_rows(batch, copy, rows));
    size_t axis = inner;
    for (; axis > 0 && ++indices[axis - 1] == box->counts[axis - 1]; axis--) {
      indices[axis - 1] = 0;
      copy.to -= (box->counts[axis - 1] - 1) * box->to.pitches[axis - 1];
      copy.from -= (box->counts[axis - 1] - 1) * box->from.pitches[axis - 1];
    }
    if (axis == 0) return LT_OK;
    copy.to += box->to.pitches[axis - 1];
    copy.from += box->from.pitches[axis - 1];
  }
}

static void copy_on_host(const lt_batch *batch) {
  LT_FOR_EACH(const lt_op, copy, batch->ops) {
    lt_rows rows = lt_batch_rows(batch, copy);
    for (size_t row = 0; row < rows.count; row++)
      memmove((char *)copy->to + row * rows.to_pitch, (char *)copy->from + row * rows.from_pitch,
              copy->size);
  }
}

static lt_status run(lt_device *device, const lt_batch *batch, const lt_device *source,
                     lt_task_run *task) {
  unsigned watchers = lt_watchers;
  bool is_deferred = task && device->backend->test && !(watchers & LT_WATCH_ON_ONE_THREAD);
  if (!watchers && !is_deferred) return lt_device_run(device, batch);
  lt_activity activity = {
      .device = &device->watched, .source = source ? &source->watched : NULL, .watchers = watchers};
  if (is_deferred) return lt_defer_batch(device, batch, activity, task);
  lt_backend_queue *queue = NULL;
  lt_watch_begin(&activity);
  lt_status status = lt_watch_submit(&activity, batch, &queue);
  if (queue) status = lt_watch_wait(&activity, batch, queue, status);
  lt_watch_end(&activity, status != LT_OK);
  return status;
}

// Null stands for memory that the host can reach.
static lt_status copy_between(lt_device *to, lt_device *from, const lt_box *box, lt_batch *batch,
                              lt_task_run *task) {
  lt_batch_reset(batch);
  batch->source = from ? from->handle : NULL;
  LT_TRY(list_copies(box, !to ? LT_OP_COPY_OUT : from ? LT_OP_COPY_ACROSS : LT_OP_COPY_IN, batch));
  if (to || from) return run(to ? to : from, batch, to ? from : NULL, task);
  copy_on_host(batch);
  return LT_OK;
}

// Between back ends that cannot reach each other's memory.
static lt_status relay(const lt_box *box, lt_batch *batch) {
  lt_box there = *box, back = *box;
  lt_box_side packed = {0};
  size_t size = box->width;
  for (size_t axis = box->rank; axis-- > 0;) {
    packed.pitches[axis] = size;
    if (__builtin_mul_overflow(size, box->counts[axis], &size)) return lt_out_of_memory();
  }
  size_t step = box->rank ? size : LT_MIN(size, 32 * LT_MIB);
  void *buffer = malloc(step);
  if (!buffer) return lt_out_of_memory();
  packed.address = (uintptr_t)buffer;
  there.to = back.from = packed;
  lt_status status = LT_OK;
  for (size_t done = 0; !status && done < size; done += step) {
    if (!box->rank) there.width = back.width = LT_MIN(step, size - done);
    there.from.address = box->from.address + done;
    back.to.address = box->to.address + done;
    status = copy_between(NULL, box->from.device, &there, batch, NULL);
    if (!status) status = copy_between(box->to.device, NULL, &back, batch, NULL);
  }
  free(buffer);
  return status;
}

lt_status lt_transfer_box(const lt_box *box, lt_task_run *task) {
  if (box->width == 0) return LT_OK;
  lt_device *to = box->to.device, *from = box->from.device;
  if (to && from && to->backend != from->backend) {
    if (to->backend->has_host_memory) to = NULL;
    else if (from->backend->has_host_memory) from = NULL;
  }
  lt_workspace *workspace = lt_workspace_take();
  if (!workspace) return lt_out_of_memory();
  lt_batch *batch = &workspace->construct.plan.batch;
  lt_status status = to && from && to->backend != from->backend
                         ? relay(box, batch)
                         : copy_between(to, from, box, batch, task);
  lt_workspace_return(workspace);
  return status;
}

lt_status lt_transfer_fill(lt_device *device, uintptr_t address, int byte, size_t size,
                           lt_task_run *task) {
  if (size == 0) return LT_OK;
  if (!device) {
    memset((void *)address, byte, size);
    return LT_OK;
  }
  lt_op fill = {LT_OP_FILL, 0, address, (unsigned char)byte, size};
  return run(device, &(lt_batch){.ops = {&fill, 1, 1}}, NULL, task);
}
