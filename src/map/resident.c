#include "map/resident.h"

// A construct in progress has a pin for each count of its own.
static bool are_lasting(const lt_resident *held) {
  for (size_t i = 0; i < held->entry_count; i++) {
    const lt_entry *entry = held->entries[i];
    uint64_t state = lt_entry_state(entry);
    if (entry->kind == LT_ENTRY_COUNTED &&
        lt_state_references(state) + entry->holds <= lt_state_pins(state))
      return false;
  }
  return true;
}

bool lt_resident_acquire_lasting(lt_table *table, lt_item_list items, lt_resident *held) {
  if (table->sharing != LT_SHARES_NOTHING || items.count > LT_RESIDENT_MAX_ITEMS) return false;
  lt_read_lock(&table->lock);
  bool is_resident = lt_resident_match(table, items, held) && are_lasting(held);
  for (size_t i = 0; is_resident && i < held->entry_count; i++)
    lt_entry_pin(held->entries[i], true);
  lt_read_unlock(&table->lock);
  return is_resident;
}

LT_INLINE bool release(lt_entry *entry) {
  if (LT_LIKELY(lt_entry_drop_unless_last(entry, LT_STATE_PIN))) return true;
  if (entry->kind == LT_ENTRY_COUNTED) return false;
  uint64_t state = lt_entry_state(entry);
  while (!(state & LT_STATE_GONE))
    if (atomic_compare_exchange_weak(&entry->state, &state, state - LT_STATE_PIN)) return true;
  return false;
}

bool lt_resident_release(lt_resident *held) {
  bool is_released = true;
  for (size_t i = 0, count = held->entry_count; i < count; i++) {
    if (release(held->entries[i])) held->entries[i] = NULL;
    else is_released = false;
  }
  return is_released;
}

lt_status lt_resident_hand_over(const lt_item_list *items, const lt_resident *held, lt_plan *plan) {
  if (!LT_VECTOR_RESERVE(plan->items, items->count)) return lt_out_of_memory();
  for (size_t i = 0; i < items->count; i++) {
    size_t place = held->entry_of_item[i];
    if (place == LT_RESIDENT_NO_ENTRY) continue;
    lt_item item = items->read(items->list, i);
    item.flags &= LT_ITEM_FROM;
    lt_plan_add(plan, item);
    plan->items.at[plan->items.count - 1].touch = (uint32_t)place;
  }
  if (!LT_VECTOR_RESERVE(plan->touches, held->entry_count) ||
      !LT_VECTOR_RESERVE(plan->unused_blocks, held->entry_count))
    return lt_out_of_memory();
  for (size_t i = 0; i < held->entry_count; i++)
    LT_VECTOR_NEXT(plan->touches) =
        (lt_touch){held->entries[i], held->entries[i] ? LT_TOUCH_COUNTED : 0, {0}};
  return LT_OK;
}
