#include "map/resident.h"

#include "map/match.h"

enum { NO_ENTRY = UINT8_MAX };

// On data that is present, these change nothing. Nor does the index of a member's struct.
#define INERT_BITS                                                                                 \
  ((int64_t)(LT_ITEM_TO | LT_ITEM_FROM | LT_ITEM_IMPLICIT | LT_ITEM_PRESENT | LT_ITEM_CLOSE |      \
             LT_ITEM_PARAMETER) |                                                                  \
   (int64_t)((uint64_t)0xffff << 48))

// Whether an item needs no entry here, because it is a value, or an attachment with nothing new.
static bool needs_no_entry(const lt_table *table, int64_t role, int64_t size) {
  if (role == LT_ITEM_LITERAL) return !lt_match_may_be_function(table, (size_t)size);
  return role == LT_ITEM_ATTACH && !lt_match_attaches_old(table, false) &&
         !lt_match_attaches_old(table, true);
}

// `seen` has a bit for each entry so far, which spares most items the search for a repeat.
LT_INLINE size_t place_of(lt_entry **entries, size_t *count, uint64_t *seen, lt_entry *entry) {
  uint64_t bit = (uint64_t)1 << ((uintptr_t)entry / sizeof *entry % 64);
  for (size_t at = *count; LT_UNLIKELY(*seen & bit) && at-- > 0;)
    if (entries[at] == entry) return at;
  *seen |= bit;
  entries[*count] = entry;
  return (*count)++;
}

LT_INLINE bool match_all(const lt_table *table, lt_item_arrays items, lt_resident *held) {
  uintptr_t *parameter = held->parameters + 1;
  uint64_t seen = 0;
  size_t count = 0;
  for (size_t i = 0; i < items.count; i++) {
    int64_t type = items.types[i];
    uintptr_t begin = (uintptr_t)items.begins[i], value = (uintptr_t)items.bases[i];
    size_t size = (size_t)items.sizes[i], place = NO_ENTRY;
    if (type & ~INERT_BITS) {
      if (!needs_no_entry(table, type & ~INERT_BITS, items.sizes[i])) return false;
    } else {
      lt_entry *entry = lt_match_plainly(table, begin, size);
      if (LT_LIKELY(entry)) {
        if (LT_UNLIKELY(lt_entry_state(entry) & LT_STATE_BUSY)) return false;
        place = place_of(held->entries, &count, &seen, entry);
        value += entry->offset;
      } else if (size || (type & LT_ITEM_PRESENT)) {
        return false;
      }
    }
    held->entry_of_item[i] = (uint8_t)place;
    *parameter = value;
    parameter += (type & LT_ITEM_PARAMETER) != 0;
  }
  held->entry_count = count;
  held->parameter_count = (size_t)(parameter - held->parameters - 1);
  return true;
}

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

LT_INLINE bool acquire(lt_table *table, const lt_item_arrays *items, lt_resident *held,
                       bool must_last) {
  if (items->count > LT_RESIDENT_MAX_ITEMS) return false;
  lt_read_lock(&table->lock);
  bool is_resident = match_all(table, *items, held) && (!must_last || are_lasting(held));
  for (size_t i = 0, count = is_resident ? held->entry_count : 0; i < count; i++)
    lt_entry_pin(held->entries[i], true);
  lt_read_unlock(&table->lock);
  return is_resident;
}

bool lt_resident_acquire(lt_table *table, const lt_item_arrays *items, lt_resident *held) {
  return acquire(table, items, held, false);
}

bool lt_resident_acquire_lasting(lt_table *table, const lt_item_arrays *items, lt_resident *held) {
  return table->sharing == LT_SHARES_NOTHING && acquire(table, items, held, true);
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

lt_status lt_resident_hand_over(const lt_item_arrays *items, const lt_resident *held,
                                lt_plan *plan) {
  if (!LT_VECTOR_RESERVE(plan->items, items->count)) return lt_out_of_memory();
  for (size_t i = 0; i < items->count; i++) {
    size_t place = held->entry_of_item[i];
    if (place == NO_ENTRY) continue;
    lt_plan_add(plan, (lt_item){.begin = (uintptr_t)items->begins[i],
                                .size = (size_t)items->sizes[i],
                                .flags = (uint32_t)items->types[i] & LT_ITEM_FROM});
    plan->items.at[plan->items.count - 1].touch = (uint32_t)place;
  }
  if (!LT_VECTOR_RESERVE(plan->touches, held->entry_count) ||
      !LT_VECTOR_RESERVE(plan->unused_blocks, held->entry_count))
    return lt_out_of_memory();
  for (size_t i = 0; i < held->entry_count; i++)
    LT_VECTOR_NEXT(plan->touches) =
        (lt_touch){held->entries[i], held->entries[i] ? LT_TOUCH_COUNTED : 0, 0};
  return LT_OK;
}
