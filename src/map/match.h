// Which entry an item refers to. The caller holds the table's lock.
#ifndef LIGHTER_MAP_MATCH_H
#define LIGHTER_MAP_MATCH_H

#include "map/plan.h"
#include "map/sparse.h"

// A pointer matches the entry that holds it, or the next one if it lies between that one's base
// and its first byte: p matches map(p[4:2]).
static inline lt_entry *lt_match_pointer(const lt_table *table, uintptr_t address) {
  lt_entry *entry = lt_sparse_find(table, address, 0);
  if (entry) return entry;
  entry = lt_table_seek(table, address);
  return entry && entry->base <= address ? entry : NULL;
}

// The lowest entry that shares a byte with the range and was there before this construct.
lt_entry *lt_match_overlap(const lt_table *table, uintptr_t begin, size_t size);

// Rules out ranges that no object can have, such as a section with a negative length.
static inline bool lt_match_is_range(uintptr_t begin, size_t size) {
  return ((begin - 1) | size | (begin + size)) <= PTRDIFF_MAX;
}

// Under unified shared memory everything is present.
static inline bool lt_match_must_be_present(const lt_table *table, const lt_item *item) {
  return (item->flags & LT_ITEM_PRESENT) && table->sharing != LT_SHARES_UNLESS_CLOSE;
}

typedef enum { LT_MISUSE_BAD_RANGE, LT_MISUSE_NOT_PRESENT, LT_MISUSE_EXTENDS } lt_misuse;

// Hears of each failure below, and takes the place of the warning. Only the last has an entry.
typedef void lt_misuse_watcher(lt_misuse misuse, const lt_item *item, const lt_entry *entry);
void lt_misuse_watch(lt_misuse_watcher *watcher);

LT_FAILURE lt_status lt_match_bad_range(const lt_item *item);
LT_FAILURE lt_status lt_match_not_present(const lt_item *item);
LT_FAILURE lt_status lt_match_extends(const lt_item *item, const lt_entry *entry);

// For an exit or an update, which OpenMP tells to pass over an item that is not wholly present.
void lt_match_warn_of_part(const lt_plan *plan, const lt_item *item, const lt_entry *entry);

#endif
