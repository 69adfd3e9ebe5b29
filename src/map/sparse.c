#include "map/sparse.h"

lt_entry *lt_sparse_holder(const lt_table *table, const lt_grid *grid) {
  LT_FOR_EACH(const lt_part, part, table->parts)
    if (lt_grid_includes(&part->grid, grid)) return part->entry;
  return NULL;
}

static bool is_wanted(const lt_entry *entry, bool is_new, const lt_entry *except) {
  return entry != except && !!(lt_entry_state(entry) & LT_STATE_NEW) == is_new;
}

lt_entry *lt_sparse_overlap(const lt_table *table, const lt_grid *grid, bool is_new,
                            const lt_entry *except) {
  for (lt_entry *entry = lt_table_seek(table, grid->first);
       entry && entry->begin < grid->first + grid->span; entry = lt_table_seek(table, entry->end))
    if (is_wanted(entry, is_new, except) && lt_grid_clip(grid, entry->begin, entry->end).size)
      return entry;
  LT_FOR_EACH(const lt_part, part, table->parts)
    if (is_wanted(part->entry, is_new, except) && lt_grids_overlap(&part->grid, grid))
      return part->entry;
  return NULL;
}

bool lt_sparse_is_within(const lt_table *table, const lt_entry *entry, const lt_grid *grid) {
  if (!entry->is_sparse) {
    lt_grid range;
    lt_grid_of_range(&range, entry->begin, entry->end - entry->begin);
    return lt_grid_includes(grid, &range);
  }
  LT_FOR_EACH(const lt_part, part, table->parts)
    if (part->entry == entry && !lt_grid_includes(grid, &part->grid)) return false;
  return true;
}

lt_entry *lt_sparse_insert(lt_table *table, const lt_grid *grid) {
  if (!LT_VECTOR_RESERVE(table->parts, 1)) return NULL;
  lt_entry *entry = lt_table_new_entry(table, grid->first, grid->first + grid->span, LT_STATE_NEW);
  if (!entry) return NULL;
  entry->is_sparse = true;
  LT_VECTOR_NEXT(table->parts) = (lt_part){*grid, entry, true};
  return entry;
}

bool lt_sparse_take_over(lt_table *table, lt_entry *entry, const lt_entry *other) {
  assert(entry->is_sparse);
  if (other->is_sparse) {
    LT_FOR_EACH(lt_part, part, table->parts)
      if (part->entry == other) part->entry = entry, part->is_first = false;
  } else if (lt_sparse_find(table, other->begin, other->end - other->begin) != entry) {
    if (!LT_VECTOR_RESERVE(table->parts, 1)) return false;
    lt_part *part = &LT_VECTOR_NEXT(table->parts);
    *part = (lt_part){.entry = entry};
    lt_grid_of_range(&part->grid, other->begin, other->end - other->begin);
  }
  entry->begin = LT_MIN(entry->begin, other->begin);
  entry->end = LT_MAX(entry->end, other->end);
  return true;
}
