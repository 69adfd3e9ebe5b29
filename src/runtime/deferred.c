#include "runtime/deferred.h"

#include "base/clock.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"

// Deferred constructs end on other threads than they start on, so all threads share their pool.
static struct {
  lt_mutex lock;
  lt_construct *first;
} spares;

lt_construct *lt_construct_take(void) {
  lt_mutex_lock(&spares.lock);
  lt_construct *spare = spares.first;
  if (spare) spares.first = spare->next_spare;
  lt_mutex_unlock(&spares.lock);
  return spare ? spare : calloc(1, sizeof *spare);
}

void lt_construct_return(lt_construct *construct) {
  lt_construct_trim(construct);
  construct->is_routine = construct->follows = false;
  lt_mutex_lock(&spares.lock);
  construct->next_spare = spares.first;
  spares.first = construct;
  lt_mutex_unlock(&spares.lock);
}

void lt_constructs_forget(void) {
  if (atomic_exchange(&spares.lock.state, LT_MUTEX_FREE) != LT_MUTEX_FREE) spares.first = NULL;
}

static bool test_work(lt_async_work *work) {
  lt_construct *construct = LT_ITEM_OF(work, lt_construct, work);
  lt_activity *seen = lt_construct_activity(construct);
  // The first test comes when its leaders have ended. The time so far was theirs.
  if (seen && construct->follows) {
    seen->queued_ns = lt_now_ns() - seen->batch_ns;
    seen->batch_ns += seen->queued_ns;
  }
  construct->follows = false;
  lt_gate_reenter();
  bool is_due = lt_construct_test(construct);
  lt_gate_leave();
  return is_due;
}

void lt_stop_for_routine(lt_status failure) {
  lt_stop(NULL, lt_status_wrap(failure, "an asynchronous memory routine failed"));
}

static void complete_work(lt_async_work *work) {
  lt_construct *construct = LT_ITEM_OF(work, lt_construct, work);
  lt_gate_reenter();
  lt_status status = lt_construct_complete(construct->device, construct);
  if (status && construct->is_routine) lt_stop_for_routine(status);
  if (status) lt_stop(construct->plan.site, status);
  lt_construct_return(construct);
  lt_gate_leave();
  lt_gate.deferred--;
}

// Mapped data in the frames of the task's routine is gone once that returns, and a device address
// is wanted before. Private data has been read by then.
static bool needs_routine(const lt_plan *plan, const lt_task_run *task) {
  uintptr_t low = (uintptr_t)__builtin_frame_address(0);
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (!(item->flags & LT_ITEM_ROLES) && item->begin >= low && item->begin < task->frame)
      return true;
  return plan->item_flags & LT_ITEM_RETURNED;
}

// By the memory that it holds and the bytes that it moves. Where copies are staged, more than a few
// would also give each queue a large buffer.
static bool is_large(const lt_device *device, const lt_plan *plan) {
  size_t bytes = 0;
  LT_FOR_EACH(const lt_op, op, plan->batch.ops)
    bytes += op->size * lt_batch_rows(&plan->batch, op).count;
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (item->flags & (LT_ITEM_ALWAYS | LT_ITEM_PRIVATE)) bytes += item->size;
  LT_FOR_EACH(const lt_touch, touch, plan->touches)
    if (touch->entry && lt_touch_has_need(touch)) bytes += touch->entry->end - touch->entry->begin;
  return bytes > (device->backend->has_high_latency ? 64 * LT_KIB : 4 * LT_MIB);
}

static void leave_to_task(lt_device *device, lt_construct *construct, lt_task_run *task) {
  construct->plan.batch.launch = construct->launch = NULL;
  construct->device = device;
  lt_activity *seen = lt_construct_activity(construct);
  if (seen) seen->launch = NULL, seen->parked_ns = lt_now_ns();
  construct->work = (lt_async_work){
      .test = test_work, .complete = complete_work, .is_large = is_large(device, &construct->plan)};
  lt_gate.deferred++;
  task->work = &construct->work;
}

lt_status lt_construct_defer(lt_device *device, lt_construct *construct, lt_task_run *task) {
  lt_activity *seen = lt_construct_activity(construct);
  bool may_leave = !needs_routine(&construct->plan, task) &&
                   !(seen && (seen->watchers & LT_WATCH_ON_ONE_THREAD));
  if (construct->launch) construct->launch->is_polled = may_leave;
  LT_TRY(lt_construct_start(device, construct));
  if (!may_leave || !construct->queue || construct->failure)
    return lt_construct_complete(device, construct);
  leave_to_task(device, construct, task);
  return LT_OK;
}

// For a batch that is ready, with no entries to take. `task` is given if it may have leaders.
static lt_status submit(lt_device *device, lt_construct *construct, const lt_task_run *task) {
  const lt_batch *batch = &construct->plan.batch;
  lt_activity *seen = lt_construct_activity(construct);
  lt_backend_queue *leaders[LT_MOST_LEADERS];
  size_t count = task ? task->leader_count : 0;
  for (size_t i = 0; i < count; i++)
    leaders[i] = LT_ITEM_OF(task->leaders[i], lt_construct, work)->queue;
  construct->follows = count > 0;
  if (seen) lt_watch_before_submit(seen, batch);
  lt_status status = count ? device->backend->submit_after(device->handle, batch, leaders, count,
                                                           &construct->queue)
                           : device->backend->submit(device->handle, batch, &construct->queue);
  return seen && !construct->queue ? lt_watch_wait(seen, batch, NULL, status) : status;
}

lt_status lt_defer_batch(lt_device *device, const lt_batch *batch, lt_activity known,
                         lt_task_run *task) {
  lt_construct *construct = lt_construct_take();
  if (!construct) return lt_out_of_memory();
  lt_batch *own = &construct->plan.batch;
  lt_status status = LT_OK;
  lt_plan_begin(&construct->plan, LT_CONSTRUCT_UPDATE);
  construct->launch = NULL;
  construct->is_routine = true;
  construct->is_before_exit = false;
  for (const lt_op *op = batch->ops.at; !status && op < batch->ops.at + batch->ops.count; op++)
    status =
        op->rows ? lt_batch_add_rows(own, *op, lt_batch_rows(batch, op)) : lt_batch_add(own, *op);
  if (known.watchers) lt_construct_watch(device, construct, known);
  own->source = batch->source;
  own->is_polled = true;
  construct->failure = status ? status : submit(device, construct, NULL);
  own->is_polled = false;
  if (construct->queue && !construct->failure) {
    leave_to_task(device, construct, task);
    return LT_OK;
  }
  status = lt_construct_complete(device, construct);
  lt_construct_return(construct);
  return status;
}

bool lt_construct_defer_resident(lt_device *device, lt_activity known, lt_launch *launch,
                                 lt_status *status) {
  known.watchers = lt_watchers;
  lt_task_run *task = known.watchers & LT_WATCH_ON_ONE_THREAD ? NULL : lt_host.peek_run();
  // Nothing binds a compiler to name the same device for a task and for its construct.
  for (size_t i = 0; task && i < task->leader_count; i++)
    if (LT_ITEM_OF(task->leaders[i], lt_construct, work)->device != device) return false;
  lt_construct *construct = task ? lt_construct_take() : NULL;
  lt_resident held;
  if (!construct) return false;
  if (!lt_resident_acquire_lasting(&device->table, known.given, &held)) {
    lt_construct_return(construct);
    return false;
  }
  lt_plan *plan = &construct->plan;
  lt_plan_begin(plan, LT_CONSTRUCT_TARGET);
  plan->site = launch->site;
  plan->batch.launch = construct->launch = launch;
  launch->parameters = held.parameters + 1;
  launch->parameter_count = held.parameter_count;
  launch->is_polled = construct->is_before_exit = true;
  *status = lt_resident_hand_over(&known.given, &held, plan);
  if (!*status && known.watchers) lt_construct_watch(device, construct, known);
  construct->failure = *status ? LT_OK : lt_plan_add_step(plan, LT_OP_LAUNCH);
  if (!*status && !construct->failure) construct->failure = submit(device, construct, task);
  launch->parameters = NULL;
  if (!*status && !construct->failure) {
    leave_to_task(device, construct, task);
    construct->work.can_lead = true;
    return true;
  }
  lt_host.take_run(); // a leader's fault may be the cause, and is to be reported first
  if (!*status) *status = lt_construct_complete(device, construct);
  lt_construct_return(construct);
  return true;
}
