// The target update construct.
#include "base/backoff.h"
#include "map/map.h"
#include "map/match.h"
#include "map/section.h"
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

// The entry at or after `address`. A busy one is not to be looked into.
static lt_entry *seek_settled(updater *update, uintptr_t address, size_t size) {
  lt_entry *entry = lt_table_seek(update->table, address);
  if (!entry || (entry->begin > address && entry->begin - address >= size)) return NULL;
  update->met_busy_entry |= (lt_entry_state(entry) & LT_STATE_BUSY) != 0;
  return update->met_busy_entry ? NULL : entry;
}

static lt_status plan_range(updater *update, const lt_item *item) {
  if (item->size && item->begin && !lt_match_is_range(item->begin, item->size))
    return lt_match_bad_range(item);
  lt_entry *entry = seek_settled(update, item->begin, item->size);
  if (update->met_busy_entry) return LT_OK;
  bool must_be_present = lt_match_must_be_present(update->table, item);
  if (!entry) return must_be_present ? lt_match_not_present(item) : LT_OK;
  if (entry->is_shared) return LT_OK;
  if (!lt_entry_holds(entry, item->begin, item->size)) {
    if (must_be_present) return lt_match_extends(item, entry);
    lt_match_warn_of_part(update->plan, item, entry);
    return LT_OK;
  }
  LT_TRY(use_entry(update, entry));
  return lt_transfer_plan(update->table, &update->plan->batch, entry,
                          (lt_transfer){direction_of(item), item->begin, item->size});
}

// For a section that crosses entries or attached pointers.
static lt_status plan_piece_by_piece(updater *update, const lt_item *item, const lt_grid *grid) {
  size_t indices[LT_SECTION_MAX_RANK] = {0};
  lt_item piece = *item;
  piece.begin = grid->first;
  piece.size = grid->width;
  do LT_TRY(plan_range(update, &piece));
  while (!update->met_busy_entry && lt_grid_advance(grid, grid->axis_count, indices, &piece.begin));
  return LT_OK;
}

static lt_status plan_rows(lt_batch *batch, const lt_entry *entry, lt_op_kind direction,
                           const lt_grid *grid) {
  size_t indices[LT_SECTION_MAX_RANK] = {0}, inner = grid->axis_count - 1;
  lt_rows rows = {grid->axes[inner].count, grid->axes[inner].stride, grid->axes[inner].stride};
  lt_transfer first_row = {direction, grid->first, grid->width};
  do LT_TRY(lt_batch_add_rows(batch, lt_transfer_op(entry, first_row), rows));
  while (lt_grid_advance(grid, inner, indices, &first_row.host));
  return LT_OK;
}

static lt_status plan_section(updater *update, const lt_item *item) {
  lt_section section = update->plan->sections.at[item->begin];
  const lt_entry *array = lt_table_seek(update->table, item->base);
  bool is_whole_array = array && array->begin == item->base;
  lt_section_settle_units(&section, is_whole_array ? array->end - array->begin : 0);
  lt_grid grid;
  bool is_sound = lt_section_to_grid(&section, item->base, &grid);
  lt_item span = {item->base,   grid.first,  is_sound ? grid.span : SIZE_MAX,
                  {item->name}, item->flags, LT_NO_TOUCH};
  if (!lt_match_is_range(span.begin, span.size)) return plan_range(update, &span);
  lt_entry *entry = seek_settled(update, span.begin, span.size);
  if (!entry) return plan_range(update, &span);
  if (!lt_entry_holds(entry, span.begin, span.size) || entry->is_shared ||
      (lt_entry_state(entry) & LT_STATE_ATTACHED))
    return plan_piece_by_piece(update, item, &grid);
  LT_TRY(use_entry(update, entry));
  return plan_rows(&update->plan->batch, entry, direction_of(item), &grid);
}

static lt_status plan_items(updater *update) {
  lt_plan *plan = update->plan;
  plan->touches.count = 0;
  lt_batch_reset(&plan->batch);
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if (!(item->flags & (LT_ITEM_TO | LT_ITEM_FROM))) continue;
    if (item->flags & LT_ITEM_STRIDED) LT_TRY(plan_section(update, item));
    else if (!(item->flags & LT_ITEM_ROLES)) LT_TRY(plan_range(update, item));
    if (update->met_busy_entry) return LT_OK;
  }
  LT_FOR_EACH(const lt_touch, touch, plan->touches)
    atomic_fetch_add(&touch->entry->state, LT_STATE_PIN);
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
