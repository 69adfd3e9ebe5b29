// The target update construct.
#include "base/backoff.h"
#include "map/map.h"
#include "map/match.h"
#include "map/sparse.h"
#include "map/transfer.h"

typedef struct {
  lt_table *table;
  lt_plan *plan;
  bool met_busy_entry;
} updater;

static lt_op_kind direction_of(const lt_item *item) {
  return item->flags & LT_ITEM_TO ? LT_OP_COPY_IN : LT_OP_COPY_OUT;
}

// No count changes here, so an entry may be listed twice; it is then pinned twice.
static lt_status use_entry(updater *update, lt_entry *entry) {
  lt_plan *plan = update->plan;
  size_t count = plan->touches.count;
  if (count && plan->touches.at[count - 1].entry == entry) return LT_OK;
  if (count > 1 && plan->touches.at[count - 2].entry == entry) return LT_OK;
  if (!LT_VECTOR_RESERVE(plan->touches, 1) || !LT_VECTOR_RESERVE(plan->unused_blocks, count + 1))
    return lt_out_of_memory();
  LT_VECTOR_NEXT(plan->touches) = (lt_touch){.entry = entry};
  return LT_OK;
}

// The entry that holds the grid, or else one that shares a byte with it. A busy one is not to be
// looked into.
LT_INLINE lt_entry *seek_settled(updater *update, const lt_grid *grid, bool *is_held) {
  const lt_table *table = update->table;
  lt_entry *entry = lt_table_seek(table, grid->first);
  *is_held = entry && lt_entry_holds(entry, grid->first, grid->span);
  if (!*is_held && LT_UNLIKELY(table->parts.count) && grid->span) {
    *is_held = (entry = lt_sparse_holder(table, grid));
    if (!entry) entry = lt_sparse_overlap(table, grid, false, NULL);
  }
  if (!entry || (entry->begin > grid->first && entry->begin - grid->first >= grid->span))
    return NULL;
  update->met_busy_entry |= (lt_entry_state(entry) & LT_STATE_BUSY) != 0;
  return update->met_busy_entry ? NULL : entry;
}

static lt_status plan_range(updater *update, const lt_item *item) {
  if (item->size && item->begin && !lt_match_is_range(item->begin, item->size))
    return lt_match_bad_range(item);
  lt_grid range;
  bool is_held;
  lt_grid_of_range(&range, item->begin, item->size);
  lt_entry *entry = seek_settled(update, &range, &is_held);
  if (update->met_busy_entry) return LT_OK;
  bool must_be_present = lt_match_must_be_present(update->table, item);
  if (!entry) return must_be_present ? lt_match_not_present(item) : LT_OK;
  if (entry->is_shared) return LT_OK;
  if (!is_held) {
    if (must_be_present) return lt_match_extends(item, entry);
    lt_match_warn_of_part(update->plan, item, entry);
    return LT_OK;
  }
  LT_TRY(use_entry(update, entry));
  return lt_transfer_plan(update->table, &update->plan->batch, entry,
                          (lt_transfer){direction_of(item), item->begin, item->size});
}

static LT_NOINLINE lt_status plan_strided(updater *update, const lt_item *item) {
  if (!lt_match_is_range(item->begin, item->size)) return plan_range(update, item);
  lt_grid grid;
  bool is_held;
  lt_plan_grid(update->plan, item, &grid);
  lt_entry *entry = seek_settled(update, &grid, &is_held);
  if (!entry)
    return !update->met_busy_entry && lt_match_must_be_present(update->table, item)
               ? lt_match_not_present(item)
               : LT_OK;
  if (is_held) {
    LT_TRY(use_entry(update, entry));
    return lt_transfer_plan_strided(update->table, update->plan, entry, item, direction_of(item));
  }
  // Its rows may have been mapped apart.
  lt_item piece = *item;
  lt_grid_cursor at = {.address = grid.first};
  piece.size = grid.width;
  do {
    piece.begin = at.address;
    LT_TRY(plan_range(update, &piece));
  } while (!update->met_busy_entry && lt_grid_advance(&grid, 0, &at));
  return LT_OK;
}

static lt_status plan_items(updater *update) {
  lt_plan *plan = update->plan;
  plan->touches.count = 0;
  lt_plan_reset_batch(plan);
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if (!(item->flags & (LT_ITEM_TO | LT_ITEM_FROM))) continue;
    if (item->flags & LT_ITEM_STRIDED) LT_TRY(plan_strided(update, item));
    else if (!(item->flags & LT_ITEM_ROLES)) LT_TRY(plan_range(update, item));
    if (update->met_busy_entry) return LT_OK;
    LT_TRY(lt_plan_name_ops(plan, item));
  }
  LT_FOR_EACH(const lt_touch, touch, plan->touches) lt_entry_pin(touch->entry, false);
  return LT_OK;
}

lt_status lt_map_plan_update(lt_table *table, lt_plan *plan) {
  for (lt_backoff backoff = {0};; lt_backoff_wait(&backoff)) {
    updater update = {table, plan, false};
    lt_read_lock(&table->lock);
    lt_status status = plan_items(&update);
    lt_read_unlock(&table->lock);
    if (status || !update.met_busy_entry) return status;
  }
}
