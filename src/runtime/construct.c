#include "runtime/construct.h"

#include "base/source.h"
#include "map/map.h"
#include "map/permanent.h"
#include "runtime/gate.h"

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
static inline const lt_item *take_blocks(lt_device *device, lt_plan *plan) {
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

static inline lt_status plan_entry(lt_device *device, lt_plan *plan) {
  if (plan->is_filling || plan->privates.count) {
    lt_mutex_lock(&device->pool.lock);
    const lt_item *refused = take_blocks(device, plan);
    lt_mutex_unlock(&device->pool.lock);
    if (refused) return out_of_device_memory(device, refused);
    if (device->backend->has_dear_calls) LT_TRY(list_fresh_blocks(plan));
  }
  return lt_map_plan_entry(&device->table, plan);
}

static inline lt_status run_exit(lt_device *device, lt_plan *plan) {
  LT_TRY(lt_map_plan_exit(&device->table, plan));
  return lt_device_run(device, &plan->batch);
}

static inline lt_status conclude(lt_device *device, lt_plan *plan, lt_status status) {
  if (status) lt_map_undo(&device->table, plan);
  else lt_map_finish(&device->table, plan);
  if (plan->unused_blocks.count)
    lt_pool_free(&device->pool, plan->unused_blocks.at, plan->unused_blocks.count);
  return status;
}

static lt_status run_target(lt_device *device, lt_plan *plan, lt_launch *launch) {
  // With no other construct in sight, keeping the new entries to itself costs no overlap, and lets
  // the whole construct go to the device as one batch.
  plan->is_private = device->backend->has_dear_calls && !launch->is_deferred && lt_gate_is_alone();
  LT_TRY(plan_entry(device, plan));
  launch->parameters = plan->parameters.at + 1;
  launch->parameter_count = plan->parameters.count - 1;
  plan->batch.launch = launch;
  LT_TRY(lt_batch_add(&plan->batch, (lt_op){.kind = LT_OP_LAUNCH}));
  if (plan->is_private) LT_TRY(lt_map_plan_certain_copies(&device->table, plan));
  LT_TRY(lt_device_run(device, &plan->batch));
  // What else is copied back depends on the counts as they are once the kernel has ended.
  return run_exit(device, plan);
}

lt_status lt_construct_target(lt_device *device, lt_plan *plan, lt_launch *launch) {
  LT_TRY(lt_map_acquire(&device->table, plan));
  return conclude(device, plan, run_target(device, plan, launch));
}

static LT_NOINLINE lt_status end_by_the_general_rules(lt_device *device, lt_plan *plan,
                                                      const lt_item_arrays *items,
                                                      const lt_resident *held, lt_status launched) {
  lt_plan_begin(plan, LT_CONSTRUCT_TARGET);
  lt_status status = lt_resident_hand_over(items, held, plan);
  if (!status) return conclude(device, plan, launched ? launched : run_exit(device, plan));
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

static lt_status run_enter(lt_device *device, lt_plan *plan) {
  LT_TRY(plan_entry(device, plan));
  LT_TRY(lt_device_run(device, &plan->batch));
  if (!(plan->item_flags & LT_ITEM_RETURNED)) return LT_OK;
  LT_FOR_EACH(lt_item, item, plan->items)
    if (item->flags & LT_ITEM_RETURNED) item->base = lt_plan_translate(plan, item);
  return LT_OK;
}

lt_status lt_construct_data(lt_device *device, lt_plan *plan) {
  if (plan->kind == LT_CONSTRUCT_UPDATE) {
    LT_TRY(lt_map_plan_update(&device->table, plan));
    return conclude(device, plan, lt_device_run(device, &plan->batch));
  }
  LT_TRY(lt_map_acquire(&device->table, plan));
  return conclude(device, plan,
                  plan->kind == LT_CONSTRUCT_ENTER ? run_enter(device, plan)
                                                   : run_exit(device, plan));
}
