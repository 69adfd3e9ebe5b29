#include "runtime/construct.h"

#include "base/source.h"
#include "host/nowait/nowait.h"
#include "map/map.h"
#include "map/permanent.h"
#include "runtime/checking.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"
#include "runtime/link/mirror.h"
#include "runtime/observed_blocks.h"

// Below, `seen` is null unless there are observers. It is a constant wherever these are inlined,
// so the usual way has no test of it.

// The largest item that the user wrote, of those that share a touch.
static LT_COLD const lt_item *item_to_blame(const lt_plan *plan, const lt_touch *touch) {
  const lt_item *blamed = NULL;
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (!(item->flags & LT_ITEM_ROLES) && item->touch == (size_t)(touch - plan->touches.at) &&
        (!blamed || (blamed->flags & LT_ITEM_ENCLOSES) || item->size > blamed->size))
      blamed = item;
  return blamed;
}

// Returns the item for which there is no room, if any.
static inline const lt_item *take_blocks_locked(lt_device *device, lt_plan *plan) {
  LT_FOR_EACH(const lt_touch, touch, plan->touches) {
    if (!lt_touch_has_need(touch)) continue;
    lt_entry *entry = touch->entry;
    lt_need need = lt_entry_need(entry);
    if (!lt_device_take(device, need, &entry->block)) return item_to_blame(plan, touch);
    entry->offset = lt_need_offset(need, entry->block, entry->begin);
  }
  LT_FOR_EACH(lt_private, storage, plan->privates)
    if (!lt_device_take(device, storage->need, &storage->block)) return storage->item;
  return NULL;
}

static inline const lt_item *take_blocks(lt_device *device, lt_plan *plan) {
  lt_mutex_lock(&device->pool.lock);
  const lt_item *refused = take_blocks_locked(device, plan);
  lt_mutex_unlock(&device->pool.lock);
  return refused;
}

static void add_size(const lt_entry *entry, void *total) {
  if (entry->block.owner) *(size_t *)total += entry->end - entry->begin;
}

static LT_COLD lt_status out_of_device_memory(lt_device *device, const lt_item *item) {
  const char *name = item->flags & LT_ITEM_ATTACH ? NULL : item->name;
  size_t mapped = 0;
  lt_map_visit(&device->table, add_size, &mapped);
  return lt_fail(
      "device %d has no memory left for %s; %zu bytes are mapped, and it holds %zu in all",
      device->number, lt_source_describe(name, item->begin, item->size).text, mapped,
      lt_pool_held_bytes(&device->pool));
}

static LT_NOINLINE lt_status list_fresh_blocks(lt_plan *plan) {
  if (!LT_VECTOR_RESERVE(plan->batch.fresh, plan->touches.count + plan->privates.count))
    return lt_out_of_memory();
  LT_FOR_EACH(const lt_touch, touch, plan->touches)
    if (lt_touch_has_need(touch))
      LT_VECTOR_NEXT(plan->batch.fresh) = lt_pool_extent(touch->entry->block);
  LT_FOR_EACH(const lt_private, storage, plan->privates)
    LT_VECTOR_NEXT(plan->batch.fresh) = lt_pool_extent(storage->block);
  return LT_OK;
}

LT_INLINE lt_status run_batch(lt_device *device, const lt_plan *plan, lt_activity *seen) {
  return seen ? lt_observers_module->run(seen, &plan->batch, NULL)
              : lt_device_run(device, &plan->batch);
}

LT_INLINE lt_status plan_entry(lt_device *device, lt_plan *plan, lt_activity *seen) {
  if (plan->is_filling || plan->privates.count) {
    const lt_item *refused =
        seen ? lt_observed_take_blocks(device, plan, seen) : take_blocks(device, plan);
    if (refused) return out_of_device_memory(device, refused);
    if (device->backend->has_high_latency) LT_TRY(list_fresh_blocks(plan));
  }
  if (seen) lt_observers_module->matched(seen);
  return lt_map_plan_entry(&device->table, plan);
}

LT_INLINE lt_status submit(lt_device *device, lt_construct *construct, lt_activity *seen) {
  const lt_batch *batch = &construct->plan.batch;
  if (seen) return lt_observers_module->run(seen, batch, NULL);
  if (!batch->ops.count) return LT_OK;
  return device->backend->submit(device->handle, batch, &construct->queue);
}

LT_INLINE lt_status submit_exit(lt_device *device, lt_construct *construct, lt_activity *seen) {
  construct->is_before_exit = false;
  if (seen) lt_observers_module->leaving(seen);
  LT_TRY(lt_map_plan_exit(&device->table, &construct->plan));
  return submit(device, construct, seen);
}

LT_INLINE void wait_for_queue(lt_device *device, lt_construct *construct) {
  if (!construct->queue) return;
  construct->failure =
      lt_backend_wait(device->backend, device->handle, construct->queue, construct->failure);
  construct->queue = NULL;
}

// The construct's own copies may be to or from a home, so the turn is for the launch alone.
static LT_COLD lt_status run_in_turn(lt_device *device, lt_plan *plan, lt_activity *seen) {
  const lt_load *load = plan->batch.launch->turn_taker;
  LT_TRY(run_batch(device, plan, seen));
  lt_batch_reset(&plan->batch);
  LT_TRY(lt_batch_add(&plan->batch, (lt_op){.kind = LT_OP_LAUNCH}));
  lt_status status = lt_mirrors_begin_turn(load);
  if (!status) status = run_batch(device, plan, seen);
  return lt_mirrors_end_turn(load, status);
}

LT_INLINE lt_status submit_target(lt_device *device, lt_construct *construct, lt_activity *seen) {
  lt_plan *plan = &construct->plan;
  lt_launch *launch = construct->launch;
  // With no other construct in sight, keeping the new entries to itself costs no overlap, and lets
  // the whole construct go to the device as one batch.
  plan->withholds_entries = !seen && device->backend->has_high_latency && !launch->is_deferred &&
                            !launch->turn_taker && lt_gate_is_alone();
  LT_TRY(plan_entry(device, plan, seen));
  launch->parameters = plan->parameters.at + 1;
  launch->parameter_count = plan->parameters.count - 1;
  plan->batch.launch = launch;
  if (LT_UNLIKELY(launch->turn_taker)) return run_in_turn(device, plan, seen);
  LT_TRY(lt_batch_add(&plan->batch, (lt_op){.kind = LT_OP_LAUNCH}));
  if (plan->withholds_entries) LT_TRY(lt_map_plan_certain_copies(&device->table, plan));
  return submit(device, construct, seen);
}

LT_INLINE lt_status submit_data(lt_device *device, lt_construct *construct, lt_activity *seen) {
  lt_plan *plan = &construct->plan;
  if (plan->kind == LT_CONSTRUCT_ENTER) LT_TRY(plan_entry(device, plan, seen));
  else if (seen) lt_observers_module->matched(seen);
  return plan->kind == LT_CONSTRUCT_EXIT ? submit_exit(device, construct, seen)
                                         : submit(device, construct, seen);
}

// If this fails, there is nothing to complete. A failure that must be undone is left for that.
LT_INLINE lt_status start(lt_device *device, lt_construct *construct, lt_activity *seen) {
  lt_plan *plan = &construct->plan;
  bool has_kernel = construct->launch != NULL;
  assert(!construct->queue && has_kernel == (plan->kind == LT_CONSTRUCT_TARGET));
  LT_TRY(!has_kernel && plan->kind == LT_CONSTRUCT_UPDATE ? lt_map_plan_update(&device->table, plan)
                                                          : lt_map_acquire(&device->table, plan));
  construct->is_before_exit = has_kernel;
  construct->failure =
      has_kernel ? submit_target(device, construct, seen) : submit_data(device, construct, seen);
  return LT_OK;
}

// What is copied back depends on the counts as they are once the kernel has ended.
LT_INLINE void follow_kernel(lt_device *device, lt_construct *construct, lt_activity *seen) {
  wait_for_queue(device, construct);
  if (construct->is_before_exit && !construct->failure)
    construct->failure = submit_exit(device, construct, seen);
}

static bool is_idle(const lt_construct *construct) {
  const lt_device *device = construct->device;
  return construct->failure || !construct->queue ||
         device->backend->test(device->handle, construct->queue);
}

// Large copies back would hold up the thread that polls, so they are left to `complete`.
static bool test(lt_construct *construct) {
  if (!is_idle(construct)) return false;
  if (!construct->is_before_exit || construct->work.is_large) return true;
  follow_kernel(construct->device, construct, NULL);
  return is_idle(construct);
}

LT_INLINE lt_status complete(lt_device *device, lt_construct *construct, lt_activity *seen) {
  lt_plan *plan = &construct->plan;
  follow_kernel(device, construct, seen);
  wait_for_queue(device, construct);
  lt_status status = construct->failure;
  if (LT_UNLIKELY(plan->item_flags & LT_ITEM_RETURNED) && plan->kind == LT_CONSTRUCT_ENTER &&
      !status)
    LT_FOR_EACH(lt_item, item, plan->items)
      if (item->flags & LT_ITEM_RETURNED) item->base = lt_plan_translate(plan, item);
  if (status) lt_map_undo(&device->table, plan);
  else lt_map_finish(&device->table, plan);
  if (seen) lt_observed_free_blocks(device, plan, seen);
  else if (plan->unused_blocks.count)
    lt_pool_free(&device->pool, plan->unused_blocks.at, plan->unused_blocks.count);
  return status;
}

lt_status lt_construct_run(lt_device *device, lt_construct *construct) {
  LT_TRY(start(device, construct, NULL));
  return complete(device, construct, NULL);
}

lt_status lt_construct_run_watched(lt_device *device, lt_construct *construct,
                                   lt_activity *activity) {
  lt_activity *seen = lt_observing() ? activity : NULL;
  if (device->is_checked) lt_checking->begin(device->handle, &construct->plan, construct->launch);
  if (seen) lt_observers_module->begin(seen);
  lt_status status = start(device, construct, seen);
  if (!status) status = complete(device, construct, seen);
  if (seen) lt_observers_module->end(seen, status != LT_OK);
  if (device->is_checked) lt_checking->end();
  return status;
}

static LT_NOINLINE lt_status complete_unwatched(lt_device *device, lt_construct *construct) {
  return complete(device, construct, NULL);
}

static LT_NOINLINE lt_status end_by_the_general_rules(lt_device *device, lt_construct *construct,
                                                      const lt_item_arrays *items,
                                                      const lt_resident *held, lt_status launched) {
  lt_plan_begin(&construct->plan, LT_CONSTRUCT_TARGET);
  construct->is_before_exit = true;
  construct->failure = launched;
  lt_status status = lt_resident_hand_over(items, held, &construct->plan);
  if (!status) return complete_unwatched(device, construct);
  lt_status_free(launched);
  return status;
}

bool lt_construct_resident(lt_device *device, lt_construct *spare, const lt_item_arrays *items,
                           lt_launch *launch, lt_status *status) {
  static const lt_op launch_op = {.kind = LT_OP_LAUNCH};
  lt_resident held;
  if (!lt_resident_acquire(&device->table, items, &held)) return false;
  launch->parameters = held.parameters + 1;
  launch->parameter_count = held.parameter_count;
  *status =
      lt_device_run(device, &(lt_batch){.ops = {(lt_op *)&launch_op, 1, 1}, .launch = launch});
  launch->parameters = NULL;
  if (LT_UNLIKELY(!lt_resident_release(&held)))
    *status = end_by_the_general_rules(device, spare, items, &held, *status);
  return true;
}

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
  lt_gate_reenter();
  bool is_due = work->can_lead ? is_idle(construct) : test(construct);
  lt_gate_leave();
  return is_due;
}

void lt_stop_for_routine(lt_status failure) {
  lt_stop(NULL, lt_status_wrap(failure, "an asynchronous memory routine failed"));
}

static void complete_work(lt_async_work *work) {
  lt_construct *construct = LT_ITEM_OF(work, lt_construct, work);
  lt_gate_reenter();
  lt_status status = complete_unwatched(construct->device, construct);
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
  construct->is_routine = false;
  construct->work = (lt_async_work){
      .test = test_work, .complete = complete_work, .is_large = is_large(device, &construct->plan)};
  lt_gate.deferred++;
  task->work = &construct->work;
}

lt_status lt_construct_defer(lt_device *device, lt_construct *construct, lt_task_run *task) {
  bool may_leave = !needs_routine(&construct->plan, task);
  if (construct->launch) construct->launch->is_polled = may_leave;
  LT_TRY(start(device, construct, NULL));
  if (!may_leave || !construct->queue || construct->failure)
    return complete_unwatched(device, construct);
  leave_to_task(device, construct, task);
  return LT_OK;
}

lt_status lt_construct_defer_batch(lt_device *device, lt_construct *construct, lt_task_run *task) {
  construct->is_before_exit = false;
  construct->plan.batch.is_polled = true;
  construct->failure = submit(device, construct, NULL);
  construct->plan.batch.is_polled = false;
  if (!construct->queue || construct->failure) return complete_unwatched(device, construct);
  leave_to_task(device, construct, task);
  construct->is_routine = true;
  return LT_OK;
}

static const lt_construct *leader_of(const lt_task_run *task, size_t index) {
  return LT_ITEM_OF(task->leaders[index]->work, lt_construct, work);
}

static lt_status submit_after_leaders(lt_device *device, lt_construct *construct,
                                      const lt_task_run *task) {
  lt_backend_queue *leaders[LT_MOST_LEADERS];
  for (size_t i = 0; i < task->leader_count; i++) leaders[i] = leader_of(task, i)->queue;
  LT_TRY(lt_batch_add(&construct->plan.batch, (lt_op){.kind = LT_OP_LAUNCH}));
  return device->backend->submit_after(device->handle, &construct->plan.batch, leaders,
                                       task->leader_count, &construct->queue);
}

LT_NOINLINE bool lt_construct_defer_resident(lt_device *device, const lt_item_arrays *items,
                                             lt_launch *launch, lt_status *status) {
  lt_task_run *task = device->backend->submit_after ? lt_nowait_peek_run() : NULL;
  // Nothing binds a compiler to name the same device for a task and for its construct.
  for (size_t i = 0; task && i < task->leader_count; i++)
    if (leader_of(task, i)->device != device) return false;
  lt_construct *construct = task ? lt_construct_take() : NULL;
  lt_resident held;
  if (!construct) return false;
  if (!lt_resident_acquire_lasting(&device->table, items, &held)) {
    lt_construct_return(construct);
    return false;
  }
  lt_plan *plan = &construct->plan;
  lt_plan_begin(plan, LT_CONSTRUCT_TARGET);
  plan->site = launch->site;
  plan->batch.launch = launch;
  launch->parameters = held.parameters + 1;
  launch->parameter_count = held.parameter_count;
  launch->is_polled = construct->is_before_exit = true;
  *status = lt_resident_hand_over(items, &held, plan);
  construct->failure = *status ? LT_OK : submit_after_leaders(device, construct, task);
  launch->parameters = NULL;
  if (!*status && !construct->failure) {
    leave_to_task(device, construct, task);
    construct->work.can_lead = true;
    return true;
  }
  lt_nowait_take_run(); // a leader's fault may be the cause, and is to be reported first
  if (!*status) *status = complete_unwatched(device, construct);
  lt_construct_return(construct);
  return true;
}
