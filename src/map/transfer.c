#include "map/transfer.h"

static lt_status plan_piece(lt_batch *batch, const lt_entry *entry, lt_transfer piece) {
  return lt_batch_add_copy(batch, lt_transfer_op(entry, piece));
}

lt_status lt_transfer_plan(const lt_table *table, lt_batch *batch, const lt_entry *entry,
                           lt_transfer transfer) {
  uintptr_t at = LT_MAX(transfer.host, entry->begin);
  uintptr_t end = LT_MIN(transfer.host + transfer.size, entry->end);
  if (at >= end || entry->is_shared) return LT_OK;
  if (lt_entry_state(entry) & LT_STATE_ATTACHED) {
    // The range may start in the middle of a pointer.
    uintptr_t pointer = at - LT_MIN(at, sizeof(void *));
    while (at < end && (pointer = lt_btree_above(&table->attachments, pointer).key) &&
           pointer < end) {
      if (pointer > at)
        LT_TRY(plan_piece(batch, entry, (lt_transfer){transfer.direction, at, pointer - at}));
      at = pointer + sizeof(void *);
    }
    if (at >= end) return LT_OK;
  }
  return plan_piece(batch, entry, (lt_transfer){transfer.direction, at, end - at});
}
