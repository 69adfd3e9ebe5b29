#include "base/extents.h"

bool lt_extents_take(lt_extents *extents, size_t alignment, lt_range *range) {
  for (lt_btree_pair gap = {0}; (gap = lt_btree_above(extents, gap.key)).key;) {
    uintptr_t begin = (uintptr_t)gap.value, at = lt_round_up(begin, alignment);
    if (!lt_fits(at, range->size, gap.key)) continue;
    if (at > begin && !lt_btree_put(extents, at, gap.value)) return false;
    if (at + range->size == gap.key) lt_btree_remove(extents, gap.key);
    else if (!lt_btree_put(extents, gap.key, (void *)(at + range->size))) return false;
    range->address = at;
    return true;
  }
  return false;
}

bool lt_extents_give(lt_extents *extents, lt_range range) {
  uintptr_t begin = range.address, end = begin + range.size;
  lt_btree_pair below = lt_btree_find(extents, begin), above = lt_btree_above(extents, end);
  if (below.key) begin = (uintptr_t)below.value;
  if (above.key && (uintptr_t)above.value == end) end = above.key;
  if (!lt_btree_put(extents, end, (void *)begin)) return false;
  if (below.key) lt_btree_remove(extents, below.key);
  return true;
}
