// The short way for the commonest target construct: one whose data is all on the device already,
// and which therefore only counts its entries and translates its parameters. A front end feeds it
// item by item, with no plan, and leaves everything else to the general rules in map.h.
#ifndef LIGHTER_MAP_RESIDENT_H
#define LIGHTER_MAP_RESIDENT_H

#include "map/match.h"

enum { LT_RESIDENT_MAX_ITEMS = 64, LT_RESIDENT_NO_ENTRY = UINT8_MAX };

typedef struct {
  size_t entry_count, parameter_count;
  lt_entry *entries[LT_RESIDENT_MAX_ITEMS]; // each counted and pinned once; null once released
  uintptr_t parameters[1 + LT_RESIDENT_MAX_ITEMS]; // the first is spare
  uint8_t entry_of_item[LT_RESIDENT_MAX_ITEMS];
} lt_resident;

// Whether an item needs no entry here, because it is a value, or an attachment with nothing new.
static inline bool lt_resident_needs_no_entry(const lt_table *table, uint32_t role, size_t size) {
  if (role == LT_ITEM_LITERAL) return !lt_match_may_be_function(table, size);
  return role == LT_ITEM_ATTACH && !lt_match_attaches_old(table, false) &&
         !lt_match_attaches_old(table, true);
}

// `seen` has a bit for each entry so far, which spares most items the search for a repeat.
LT_INLINE size_t lt_resident_place(lt_entry **entries, size_t *count, uint64_t *seen,
                                   lt_entry *entry) {
  uint64_t bit = (uint64_t)1 << ((uintptr_t)entry / sizeof *entry % 64);
  for (size_t at = *count; LT_UNLIKELY(*seen & bit) && at-- > 0;)
    if (entries[at] == entry) return at;
  *seen |= bit;
  entries[*count] = entry;
  return (*count)++;
}

LT_INLINE bool lt_resident_match(const lt_table *table, lt_item_list items, lt_resident *held) {
  // On data that is present, these change nothing.
  const uint32_t inert = LT_ITEM_TO | LT_ITEM_FROM | LT_ITEM_IMPLICIT | LT_ITEM_PRESENT |
                         LT_ITEM_CLOSE | LT_ITEM_PARAMETER;
  uintptr_t *parameter = held->parameters + 1;
  uint64_t seen = 0;
  size_t count = 0;
  for (size_t i = 0; i < items.count; i++) {
    lt_item item = items.read(items.list, i);
    size_t place = LT_RESIDENT_NO_ENTRY;
    if (item.flags & ~inert) {
      if (!lt_resident_needs_no_entry(table, item.flags & ~inert, item.size)) return false;
    } else {
      lt_entry *entry = lt_match_plainly(table, item.begin, item.size);
      if (LT_LIKELY(entry)) {
        if (LT_UNLIKELY(lt_entry_state(entry) & LT_STATE_BUSY)) return false;
        place = lt_resident_place(held->entries, &count, &seen, entry);
        item.base += entry->offset;
      } else if (item.size || (item.flags & LT_ITEM_PRESENT)) {
        return false;
      }
    }
    held->entry_of_item[i] = (uint8_t)place;
    *parameter = item.base;
    parameter += (item.flags & LT_ITEM_PARAMETER) != 0;
  }
  held->entry_count = count;
  held->parameter_count = (size_t)(parameter - held->parameters - 1);
  return true;
}

// False, with nothing changed, if the construct needs the general rules.
LT_INLINE bool lt_resident_acquire(lt_table *table, lt_item_list items, lt_resident *held) {
  if (items.count > LT_RESIDENT_MAX_ITEMS) return false;
  lt_read_lock(&table->lock);
  bool is_resident = lt_resident_match(table, items, held);
  for (size_t i = 0, count = is_resident ? held->entry_count : 0; i < count; i++)
    lt_entry_pin(held->entries[i], true);
  lt_read_unlock(&table->lock);
  return is_resident;
}

// The same, but also false unless a data construct keeps each entry present, and the device has a
// copy of its own. Then the end of this construct and of others in progress copies none back.
bool lt_resident_acquire_lasting(lt_table *table, lt_item_list items, lt_resident *held);

// False if another thread has meanwhile left this construct with the last reference to an entry.
bool lt_resident_release(lt_resident *held);

// Moves what is still held into a plan that has just been begun, for the general rules to end.
LT_MUST_USE lt_status lt_resident_hand_over(const lt_item_list *items, const lt_resident *held,
                                            lt_plan *plan);

#endif
