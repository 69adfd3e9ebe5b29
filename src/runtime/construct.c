#include "runtime/construct.h"

#include "base/source.h"
#include "map/map.h"
#include "map/permanent.h"
#include "runtime/checking.h"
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
    if (device->backend->has_dear_calls) LT_TRY(list_fresh_blocks(plan));
  }
  if (seen) lt_observers_module->matched(seen);
  return lt_map_plan_entry(&device->table, plan);
}

LT_INLINE lt_status run_exit(lt_device *device, lt_plan *plan, lt_activity *seen) {
  if (seen) lt_observers_module->leaving(seen);
  LT_TRY(lt_map_plan_exit(&device->table, plan));
  return run_batch(device, plan, seen);
}

LT_INLINE lt_status conclude(lt_device *device, lt_plan *plan, lt_activity *seen,
                             lt_status status) {
  if (status) lt_map_undo(&device->table, plan);
  else lt_map_finish(&device->table, plan);
  if (seen) lt_observed_free_blocks(device, plan, seen);
  else if (plan->unused_blocks.count)
    lt_pool_free(&device->pool, plan->unused_blocks.at, plan->unused_blocks.count);
  return status;
}

// The construct's own copies may be to or from a home, so the turn is for the launch alone.
static LT_COLD lt_status run_in_turn(lt_device *device, lt_plan *plan, lt_activity *seen) {
  const lt_load *load = plan->batch.launch->turn_taker;
  LT_TRY(run_batch(device, plan, seen));
  lt_batch_reset(&plan->batch);
  LT_TRY(lt_batch_add(&plan->batch, (lt_op){.kind = LT_OP_LAUNCH}));
  lt_status status = lt_mirrors_begin_turn(load);
  if (!status) status = run_batch(device, plan, seen);
  LT_TRY(lt_mirrors_end_turn(load, status));
  return run_exit(device, plan, seen);
}

LT_INLINE lt_status run_target(lt_device *device, lt_plan *plan, lt_launch *launch,
                               lt_activity *seen) {
  // With no other construct in sight, keeping the new entries to itself costs no overlap, and lets
  // the whole construct go to the device as one batch.
  plan->is_private = !seen && device->backend->has_dear_calls && !launch->is_deferred &&
                     !launch->turn_taker && lt_gate_is_alone();
  LT_TRY(plan_entry(device, plan, seen));
  launch->parameters = plan->parameters.at + 1;
  launch->parameter_count = plan->parameters.count - 1;
  plan->batch.launch = launch;
  if (LT_UNLIKELY(launch->turn_taker)) return run_in_turn(device, plan, seen);
  LT_TRY(lt_batch_add(&plan->batch, (lt_op){.kind = LT_OP_LAUNCH}));
  if (plan->is_private) LT_TRY(lt_map_plan_certain_copies(&device->table, plan));
  LT_TRY(run_batch(device, plan, seen));
  // What else is copied back depends on the counts as they are once the kernel has ended.
  return run_exit(device, plan, seen);
}

LT_INLINE lt_status carry_out_target(lt_device *device, lt_plan *plan, lt_launch *launch,
                                     lt_activity *seen) {
  LT_TRY(lt_map_acquire(&device->table, plan));
  return conclude(device, plan, seen, run_target(device, plan, launch, seen));
}

lt_status lt_construct_target(lt_device *device, lt_plan *plan, lt_launch *launch) {
  return carry_out_target(device, plan, launch, NULL);
}

static LT_NOINLINE lt_status end_by_the_general_rules(lt_device *device, lt_plan *plan,
                                                      const lt_item_arrays *items,
                                                      const lt_resident *held, lt_status launched) {
  lt_plan_begin(plan, LT_CONSTRUCT_TARGET);
  lt_status status = lt_resident_hand_over(items, held, plan);
  if (!status)
    return conclude(device, plan, NULL, launched ? launched : run_exit(device, plan, NULL));
  lt_status_free(launched);
  return status;
}

bool lt_construct_resident(lt_device *device, lt_plan *spare, const lt_item_arrays *items,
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

LT_INLINE lt_status run_enter(lt_device *device, lt_plan *plan, lt_activity *seen) {
  LT_TRY(plan_entry(device, plan, seen));
  LT_TRY(run_batch(device, plan, seen));
  if (!(plan->item_flags & LT_ITEM_RETURNED)) return LT_OK;
  LT_FOR_EACH(lt_item, item, plan->items)
    if (item->flags & LT_ITEM_RETURNED) item->base = lt_plan_translate(plan, item);
  return LT_OK;
}

LT_INLINE lt_status carry_out_data(lt_device *device, lt_plan *plan, lt_activity *seen) {
  bool is_update = plan->kind == LT_CONSTRUCT_UPDATE;
  LT_TRY(is_update ? lt_map_plan_update(&device->table, plan)
                   : lt_map_acquire(&device->table, plan));
  if (plan->kind == LT_CONSTRUCT_ENTER)
    return conclude(device, plan, seen, run_enter(device, plan, seen));
  if (seen) lt_observers_module->matched(seen);
  return conclude(device, plan, seen,
                  is_update ? run_batch(device, plan, seen) : run_exit(device, plan, seen));
}

lt_status lt_construct_data(lt_device *device, lt_plan *plan) {
  return carry_out_data(device, plan, NULL);
}

lt_status lt_construct_watched(lt_device *device, lt_plan *plan, lt_launch *launch,
                               lt_activity *activity) {
  lt_activity *seen = lt_observing() ? activity : NULL;
  if (device->is_checked) lt_checking->begin(device->handle, plan, launch);
  if (seen) lt_observers_module->begin(seen);
  lt_status status =
      launch ? carry_out_target(device, plan, launch, seen) : carry_out_data(device, plan, seen);
  if (seen) lt_observers_module->end(seen, status != LT_OK);
  if (device->is_checked) lt_checking->end();
  return status;
}
