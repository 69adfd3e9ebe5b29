#include "runtime/construct.h"

#include "base/source.h"
#include "map/map.h"
#include "map/permanent.h"
#include "runtime/gate.h"
#include "runtime/link/mirror.h"
#include "runtime/twin.h"

// Below, `seen` is null unless the construct is watched. It is a constant where these are inlined
// for a blocking construct, so the usual way has no test of it.

// The largest item that the user wrote, of those that share a touch.
static LT_COLD const lt_item *item_to_blame(const lt_plan *plan, const lt_touch *touch) {
  const lt_item *blamed = NULL;
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (!(item->flags & LT_ITEM_ROLES) && item->touch == (size_t)(touch - plan->touches.at) &&
        (!blamed || (blamed->flags & LT_ITEM_ENCLOSES) || item->size > blamed->size))
      blamed = item;
  return blamed;
}

// A range that the compiler made up around members may have no name but theirs.
static const lt_item *item_to_name(const lt_plan *plan, const lt_touch *touch) {
  const lt_item *item = &plan->items.at[touch->creator];
  bool is_unnamed = (item->flags & LT_ITEM_ENCLOSES) && !*lt_source_expression(item->name).text;
  bool has_member = touch->creator + 1 < plan->items.count && !(item[1].flags & LT_ITEM_ROLES);
  return is_unnamed && has_member ? item + 1 : item;
}

// Watchers are told without the pool's lock.
static LT_NOINLINE bool take_watched(lt_device *device, lt_activity *seen, const lt_item *item,
                                     lt_range host, lt_need need, lt_block *block) {
  lt_operation allocation = {.kind = LT_OPERATION_ALLOCATE,
                             .is_private = item->flags & LT_ITEM_PRIVATE,
                             .host = host.address,
                             .size = host.size,
                             .alignment = need.alignment,
                             .item = item,
                             .name = lt_item_name(item)};
  lt_mutex_unlock(&device->pool.lock);
  lt_watch_begin_operation(seen, &allocation);
  lt_mutex_lock(&device->pool.lock);
  allocation.has_failed =
      !lt_device_take(device, (lt_need){need.size, allocation.alignment}, block);
  lt_mutex_unlock(&device->pool.lock);
  allocation.block = block->address;
  allocation.device = host.address + lt_need_offset(need, *block, host.address);
  lt_watch_end_operation(seen, &allocation);
  lt_mutex_lock(&device->pool.lock);
  return !allocation.has_failed;
}

// Returns the item for which there is no room, if any.
LT_INLINE const lt_item *take_blocks_locked(lt_device *device, lt_plan *plan, lt_activity *seen) {
  LT_FOR_EACH(const lt_touch, touch, plan->touches) {
    if (!lt_touch_has_need(touch)) continue;
    lt_entry *entry = touch->entry;
    if (LT_UNLIKELY(device->twin_storage.root) && lt_twin_place_entry(device, entry)) continue;
    lt_need need = lt_entry_need(entry);
    lt_range host = {entry->begin, entry->end - entry->begin};
    if (!(seen ? take_watched(device, seen, item_to_name(plan, touch), host, need, &entry->block)
               : lt_device_take(device, need, &entry->block)))
      return item_to_blame(plan, touch);
    entry->offset = lt_need_offset(need, entry->block, entry->begin);
  }
  LT_FOR_EACH(lt_private, storage, plan->privates) {
    lt_range host = {lt_item_private_begin(storage->item), storage->item->size};
    if (!(seen ? take_watched(device, seen, storage->item, host, storage->need, &storage->block)
               : lt_device_take(device, storage->need, &storage->block)))
      return storage->item;
  }
  return NULL;
}

static LT_NOINLINE void free_watched(lt_device *device, const lt_plan *plan, lt_activity *seen) {
  LT_FOR_EACH(const lt_block, block, plan->unused_blocks) {
    lt_operation release = {.kind = LT_OPERATION_FREE, .block = block->address};
    lt_watch_begin_operation(seen, &release);
    lt_pool_free(&device->pool, block, 1);
    lt_watch_end_operation(seen, &release);
  }
}

static LT_COLD lt_status out_of_device_memory(lt_device *device, const lt_item *item) {
  size_t mapped = lt_map_total_bytes(&device->table);
  return lt_fail(
      "device %d has no memory left for %s; %zu bytes are mapped, and it holds %zu in all",
      device->number, lt_source_describe(lt_item_name(item), item->begin, item->size).text, mapped,
      lt_pool_held_bytes(&device->pool));
}

static LT_NOINLINE lt_status list_fresh_blocks(lt_plan *plan) {
  if (!LT_VECTOR_RESERVE(plan->batch.fresh, plan->touches.count + plan->privates.count))
    return lt_out_of_memory();
  LT_FOR_EACH(const lt_touch, touch, plan->touches)
    if (lt_touch_has_need(touch) && touch->entry->block.owner)
      LT_VECTOR_NEXT(plan->batch.fresh) = lt_pool_extent(touch->entry->block);
  LT_FOR_EACH(const lt_private, storage, plan->privates)
    LT_VECTOR_NEXT(plan->batch.fresh) = lt_pool_extent(storage->block);
  return LT_OK;
}

LT_INLINE lt_status plan_entry(lt_device *device, lt_plan *plan, lt_activity *seen) {
  if (plan->is_filling || plan->privates.count) {
    lt_mutex_lock(&device->pool.lock);
    const lt_item *refused = take_blocks_locked(device, plan, seen);
    lt_mutex_unlock(&device->pool.lock);
    if (refused) return out_of_device_memory(device, refused);
    if (device->backend->has_high_latency) LT_TRY(list_fresh_blocks(plan));
  }
  if (seen) LT_TELL(seen->watchers, matched, seen);
  return lt_map_plan_entry(&device->table, plan);
}

LT_INLINE lt_status submit(lt_device *device, lt_construct *construct, lt_activity *seen) {
  const lt_batch *batch = &construct->plan.batch;
  if (!batch->ops.count) return LT_OK;
  if (seen) return lt_watch_submit(seen, batch, &construct->queue);
  return device->backend->submit(device->handle, batch, &construct->queue);
}

LT_INLINE lt_status submit_exit(lt_device *device, lt_construct *construct, lt_activity *seen) {
  construct->is_before_exit = false;
  if (seen) LT_TELL(seen->watchers, leaving, seen);
  LT_TRY(lt_map_plan_exit(&device->table, &construct->plan));
  return submit(device, construct, seen);
}

LT_INLINE lt_status wait_for_queue(lt_device *device, lt_construct *construct, lt_activity *seen,
                                   lt_status submitted) {
  lt_backend_queue *queue = construct->queue;
  if (!queue) return submitted;
  construct->queue = NULL;
  return seen ? lt_watch_wait(seen, &construct->plan.batch, queue, submitted)
              : lt_backend_wait(device->backend, device->handle, queue, submitted);
}

// The construct's own copies may be to or from a home, so the turn is for the launch alone.
static LT_COLD lt_status run_in_turn(lt_device *device, lt_construct *construct,
                                     lt_activity *seen) {
  lt_plan *plan = &construct->plan;
  const lt_load *load = plan->batch.launch->turn_taker;
  LT_TRY(wait_for_queue(device, construct, seen, submit(device, construct, seen)));
  lt_plan_reset_batch(plan);
  LT_TRY(lt_plan_add_step(plan, LT_OP_LAUNCH));
  lt_status status = lt_mirrors_begin_turn(load);
  if (!status) status = wait_for_queue(device, construct, seen, submit(device, construct, seen));
  return lt_mirrors_end_turn(load, status);
}

LT_INLINE lt_status submit_target(lt_device *device, lt_construct *construct, lt_activity *seen) {
  lt_plan *plan = &construct->plan;
  lt_launch *launch = construct->launch;
  // With no other construct in sight, keeping the new entries to itself costs no overlap, and lets
  // the whole construct go to the device as one batch.
  plan->withholds_entries = device->backend->has_high_latency && !launch->is_deferred &&
                            !launch->turn_taker &&
                            !(seen && (seen->watchers & LT_WATCH_STEPWISE)) && lt_gate_is_alone();
  LT_TRY(plan_entry(device, plan, seen));
  launch->parameters = plan->parameters.at + 1;
  launch->parameter_count = plan->parameters.count - 1;
  plan->batch.launch = launch;
  if (LT_UNLIKELY(launch->turn_taker)) return run_in_turn(device, construct, seen);
  LT_TRY(lt_plan_add_step(plan, LT_OP_LAUNCH));
  if (plan->withholds_entries) LT_TRY(lt_map_plan_certain_copies(&device->table, plan));
  return submit(device, construct, seen);
}

LT_INLINE lt_status submit_data(lt_device *device, lt_construct *construct, lt_activity *seen) {
  lt_plan *plan = &construct->plan;
  if (plan->kind == LT_CONSTRUCT_ENTER) LT_TRY(plan_entry(device, plan, seen));
  else if (seen) LT_TELL(seen->watchers, matched, seen);
  return plan->kind == LT_CONSTRUCT_EXIT ? submit_exit(device, construct, seen)
                                         : submit(device, construct, seen);
}

// If this fails, there is nothing to complete. A failure that must be undone is left for that.
LT_INLINE lt_status start(lt_device *device, lt_construct *construct, lt_activity *seen) {
  lt_plan *plan = &construct->plan;
  bool has_kernel = construct->launch != NULL;
  assert(!construct->queue && has_kernel == (plan->kind == LT_CONSTRUCT_TARGET));
  lt_status status = !has_kernel && plan->kind == LT_CONSTRUCT_UPDATE
                         ? lt_map_plan_update(&device->table, plan)
                         : lt_map_acquire(&device->table, plan);
  if (status && seen) lt_watch_end(seen, true);
  if (status) return status;
  construct->is_before_exit = has_kernel;
  construct->failure =
      has_kernel ? submit_target(device, construct, seen) : submit_data(device, construct, seen);
  return LT_OK;
}

// What is copied back depends on the counts as they are once the kernel has ended.
LT_INLINE void follow_kernel(lt_device *device, lt_construct *construct, lt_activity *seen) {
  construct->failure = wait_for_queue(device, construct, seen, construct->failure);
  if (construct->is_before_exit && !construct->failure)
    construct->failure = submit_exit(device, construct, seen);
}

static bool is_idle(const lt_construct *construct) {
  const lt_device *device = construct->device;
  return construct->failure || !construct->queue ||
         device->backend->test(device->handle, construct->queue);
}

// Large copies back would hold up the thread that polls, so they are left to `complete`. Other
// queues may be following that of a leader, which therefore stays as it is.
bool lt_construct_test(lt_construct *construct) {
  if (!is_idle(construct)) return false;
  if (!construct->is_before_exit || construct->work.is_large || construct->work.can_lead)
    return true;
  follow_kernel(construct->device, construct, lt_construct_activity(construct));
  return is_idle(construct);
}

LT_INLINE lt_status complete(lt_device *device, lt_construct *construct, lt_activity *seen) {
  lt_plan *plan = &construct->plan;
  follow_kernel(device, construct, seen);
  lt_status status = wait_for_queue(device, construct, seen, construct->failure);
  if (LT_UNLIKELY(plan->item_flags & LT_ITEM_RETURNED) && plan->kind == LT_CONSTRUCT_ENTER &&
      !status)
    LT_FOR_EACH(lt_item, item, plan->items)
      if (item->flags & LT_ITEM_RETURNED) item->base = lt_plan_translate(plan, item);
  if (status) lt_map_undo(&device->table, plan);
  else lt_map_finish(&device->table, plan);
  if (seen) {
    free_watched(device, plan, seen);
    lt_watch_end(seen, status != LT_OK);
  } else if (plan->unused_blocks.count) {
    lt_pool_free(&device->pool, plan->unused_blocks.at, plan->unused_blocks.count);
  }
  return status;
}

LT_NOINLINE lt_status lt_construct_start(lt_device *device, lt_construct *construct) {
  return start(device, construct, lt_construct_activity(construct));
}

LT_NOINLINE lt_status lt_construct_complete(lt_device *device, lt_construct *construct) {
  return complete(device, construct, lt_construct_activity(construct));
}

lt_status lt_construct_run(lt_device *device, lt_construct *construct) {
  if (LT_UNLIKELY(construct->plan.is_watched)) {
    LT_TRY(lt_construct_start(device, construct));
    return lt_construct_complete(device, construct);
  }
  LT_TRY(start(device, construct, NULL));
  return complete(device, construct, NULL);
}

void lt_construct_watch(lt_device *device, lt_construct *construct, lt_activity known) {
  lt_activity *activity = &construct->activity;
  *activity = known;
  activity->device = &device->watched;
  activity->plan = construct->is_routine ? NULL : &construct->plan;
  activity->launch = construct->launch;
  construct->plan.is_watched = true;
  lt_watch_begin(activity);
  // Otherwise the launch goes alone, or its time is of no interest.
  if (construct->launch && !(activity->watchers & LT_WATCH_ON_ONE_THREAD))
    construct->launch->time_ns = &activity->kernel_ns;
}

static LT_NOINLINE lt_status end_by_the_general_rules(lt_device *device, lt_construct *construct,
                                                      const lt_item_list *items,
                                                      const lt_resident *held, lt_status launched) {
  lt_plan_begin(&construct->plan, LT_CONSTRUCT_TARGET);
  construct->is_before_exit = true;
  construct->failure = launched;
  lt_status status = lt_resident_hand_over(items, held, &construct->plan);
  if (!status) return lt_construct_complete(device, construct);
  lt_status_free(launched);
  return status;
}

lt_status lt_construct_run_resident(lt_device *device, lt_construct *spare,
                                    const lt_item_list *items, lt_resident *held,
                                    lt_launch *launch) {
  static const lt_op launch_op = {.kind = LT_OP_LAUNCH};
  launch->parameters = held->parameters + 1;
  launch->parameter_count = held->parameter_count;
  lt_status status =
      lt_device_run(device, &(lt_batch){.ops = {(lt_op *)&launch_op, 1, 1}, .launch = launch});
  launch->parameters = NULL;
  return LT_LIKELY(lt_resident_release(held))
             ? status
             : end_by_the_general_rules(device, spare, items, held, status);
}
