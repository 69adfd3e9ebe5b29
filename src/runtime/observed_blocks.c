#include "runtime/observed_blocks.h"

#include "base/source.h"

static bool take_observed(lt_device *device, lt_activity *seen, lt_operation allocation,
                          lt_need need, lt_block *block) {
  lt_observers_module->begin_operation(seen, &allocation);
  lt_mutex_lock(&device->pool.lock);
  allocation.has_failed = !lt_device_take(device, need, block);
  lt_mutex_unlock(&device->pool.lock);
  allocation.block = block->address;
  allocation.device = allocation.host + lt_need_offset(need, *block, allocation.host);
  lt_observers_module->end_operation(seen, &allocation);
  return !allocation.has_failed;
}

// An entry is named after the first of its items that has a name of its own.
const lt_item *lt_observed_take_blocks(lt_device *device, lt_plan *plan, lt_activity *seen) {
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if ((item->flags & LT_ITEM_ROLES) || !item->size || item->touch == LT_NO_TOUCH) continue;
    const lt_touch *touch = &plan->touches.at[item->touch];
    lt_entry *entry = touch->entry;
    if (!lt_touch_has_need(touch) || entry->block.owner) continue;
    const lt_item *named = item;
    if ((item->flags & LT_ITEM_ENCLOSES) && !*lt_source_expression(item->name).text &&
        item + 1 < item_end && !(item[1].flags & LT_ITEM_ROLES))
      named++;
    lt_need need = lt_entry_need(entry);
    lt_operation allocation = {.kind = LT_OPERATION_ALLOCATE,
                               .host = entry->begin,
                               .size = entry->end - entry->begin,
                               .name = named->name,
                               .item = named};
    if (!take_observed(device, seen, allocation, need, &entry->block)) return named;
    entry->offset = lt_need_offset(need, entry->block, entry->begin);
  }
  LT_FOR_EACH(lt_private, storage, plan->privates) {
    const lt_item *item = storage->item;
    lt_operation allocation = {.kind = LT_OPERATION_ALLOCATE,
                               .is_private = true,
                               .host = lt_item_private_begin(item),
                               .size = item->size,
                               .name = item->flags & LT_ITEM_ATTACH ? NULL : item->name,
                               .item = item};
    if (!take_observed(device, seen, allocation, storage->need, &storage->block)) return item;
  }
  return NULL;
}

void lt_observed_free_blocks(lt_device *device, const lt_plan *plan, lt_activity *seen) {
  LT_FOR_EACH(const lt_block, block, plan->unused_blocks) {
    lt_operation release = {.kind = LT_OPERATION_FREE, .block = block->address};
    lt_observers_module->begin_operation(seen, &release);
    lt_pool_free(&device->pool, block, 1);
    lt_observers_module->end_operation(seen, &release);
  }
}
