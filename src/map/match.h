// Which entry an item refers to. The caller holds the table's lock.
#ifndef LIGHTER_MAP_MATCH_H
#define LIGHTER_MAP_MATCH_H

#include "map/plan.h"
#include "map/sparse.h"

// The first three rules serve both the short way (resident.h) and the long one.

// An item lies within its entry. One of no size, which is a pointer, may also lie between the
// entry's base and its first byte: p matches map(p[4:2]). Sparse entries are not looked at.
LT_INLINE lt_entry *lt_match_plainly(const lt_table *table, uintptr_t begin, size_t size) {
  lt_entry *entry = lt_table_seek(table, begin);
  return LT_LIKELY(entry && (size ? entry->begin <= begin && size <= entry->end - begin
                                  : entry->base <= begin))
             ? entry
             : NULL;
}

// clang gives a firstprivate pointer no size, unlike other values.
static inline bool lt_match_may_be_function(const lt_table *table, size_t size_of_literal) {
  return !size_of_literal && table->function_count;
}

// OpenMP attaches a pointer when the construct makes either it or its target. This tells whether a
// plain attachment may also act on older data: a shared target has no entry that could be new.
static inline bool lt_match_attaches_old(const lt_table *table, bool has_target) {
  return has_target ? table->always_attaches : table->sharing != LT_SHARES_NOTHING;
}

static inline lt_entry *lt_match_pointer(const lt_table *table, uintptr_t address) {
  lt_entry *entry = lt_sparse_find(table, address, 0);
  return entry ? entry : lt_match_plainly(table, address, 0);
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
