#include "map/transfer.h"

#include "map/sparse.h"

static lt_status plan_piece(lt_batch *batch, const lt_entry *entry, lt_transfer piece) {
  return lt_batch_add_copy(batch, lt_transfer_op(entry, piece));
}

static LT_NOINLINE lt_status plan_around_pointers(const lt_table *table, lt_batch *batch,
                                                  const lt_entry *entry, lt_transfer whole) {
  uintptr_t at = whole.host, end = at + whole.size;
  // The range may start in the middle of a pointer.
  uintptr_t pointer = at - LT_MIN(at, sizeof(void *));
  const lt_btree_node *leaf;
  for (size_t i; pointer < end && (leaf = lt_btree_leaf_above(&table->attachments, pointer, &i));) {
    for (; i < leaf->count && (pointer = leaf->keys[i]) < end; i++) {
      if (pointer > at)
        LT_TRY(plan_piece(batch, entry, (lt_transfer){whole.direction, at, pointer - at}));
      at = pointer + sizeof(void *);
    }
  }
  return at < end ? plan_piece(batch, entry, (lt_transfer){whole.direction, at, end - at}) : LT_OK;
}

static inline lt_status plan_held(const lt_table *table, lt_batch *batch, const lt_entry *entry,
                                  lt_transfer held) {
  return lt_entry_state(entry) & LT_STATE_ATTACHED ? plan_around_pointers(table, batch, entry, held)
                                                   : plan_piece(batch, entry, held);
}

static LT_NOINLINE lt_status plan_within_parts(const lt_table *table, lt_batch *batch,
                                               const lt_entry *entry, lt_transfer whole) {
  uintptr_t end = whole.host + whole.size;
  LT_FOR_EACH(const lt_part, part, table->parts) {
    if (part->entry != entry) continue;
    for (lt_range held = {whole.host, 0};
         (held = lt_grid_clip(&part->grid, held.address + held.size, end)).size;)
      LT_TRY(
          plan_held(table, batch, entry, (lt_transfer){whole.direction, held.address, held.size}));
  }
  return LT_OK;
}

lt_status lt_transfer_plan(const lt_table *table, lt_batch *batch, const lt_entry *entry,
                           lt_transfer transfer) {
  uintptr_t begin = LT_MAX(transfer.host, entry->begin);
  uintptr_t end = LT_MIN(transfer.host + transfer.size, entry->end);
  if (begin >= end || entry->is_shared) return LT_OK;
  lt_transfer held = {transfer.direction, begin, end - begin};
  return LT_UNLIKELY(entry->is_sparse) ? plan_within_parts(table, batch, entry, held)
                                       : plan_held(table, batch, entry, held);
}

LT_NOINLINE lt_status lt_transfer_plan_strided(const lt_table *table, lt_plan *plan,
                                               const lt_entry *entry, const lt_item *item,
                                               lt_op_kind direction) {
  if (entry->is_shared) return LT_OK;
  lt_grid grid;
  lt_plan_grid(plan, item, &grid);
  bool is_held = entry->is_sparse ? lt_sparse_holder(table, &grid) == entry
                                  : lt_entry_holds(entry, grid.first, grid.span);
  bool goes_in_rows = grid.axis_count && is_held && !(lt_entry_state(entry) & LT_STATE_ATTACHED);
  lt_grid_cursor at = {.address = grid.first};
  do {
    lt_transfer piece = {direction, at.address, grid.width};
    if (goes_in_rows) {
      size_t pitch = (size_t)grid.axes[0].stride;
      LT_TRY(lt_batch_add_rows(&plan->batch, lt_transfer_op(entry, piece),
                               (lt_rows){grid.axes[0].count, pitch, pitch}));
    } else {
      LT_TRY(lt_transfer_plan(table, &plan->batch, entry, piece));
    }
  } while (lt_grid_advance(&grid, goes_in_rows, &at));
  return LT_OK;
}
