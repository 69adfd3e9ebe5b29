#include "map/transfer.h"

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

lt_status lt_transfer_plan(const lt_table *table, lt_batch *batch, const lt_entry *entry,
                           lt_transfer transfer) {
  uintptr_t begin = LT_MAX(transfer.host, entry->begin);
  uintptr_t end = LT_MIN(transfer.host + transfer.size, entry->end);
  if (begin >= end || entry->is_shared) return LT_OK;
  lt_transfer held = {transfer.direction, begin, end - begin};
  return lt_entry_state(entry) & LT_STATE_ATTACHED ? plan_around_pointers(table, batch, entry, held)
                                                   : plan_piece(batch, entry, held);
}
