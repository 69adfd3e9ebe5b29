// Planning a copy between the host and an entry.
#ifndef LIGHTER_MAP_TRANSFER_H
#define LIGHTER_MAP_TRANSFER_H

#include "map/plan.h"

typedef struct {
  lt_op_kind direction; // LT_OP_COPY_IN or LT_OP_COPY_OUT
  uintptr_t host;
  size_t size;
} lt_transfer;

static inline lt_op lt_transfer_op(const lt_entry *entry, lt_transfer transfer) {
  uintptr_t host = transfer.host, device = host + entry->offset;
  bool is_in = transfer.direction == LT_OP_COPY_IN;
  return (lt_op){transfer.direction, 0, is_in ? device : host, is_in ? host : device,
                 transfer.size};
}

// Copies the part of the range that the entry holds, and passes over attached pointers, so that
// each side keeps its own value. The caller holds the table's lock.
LT_MUST_USE lt_status lt_transfer_plan(const lt_table *table, lt_batch *batch,
                                       const lt_entry *entry, lt_transfer transfer);

// The same for one of the plan's items, which is strided.
LT_MUST_USE lt_status lt_transfer_plan_strided(const lt_table *table, lt_plan *plan,
                                               const lt_entry *entry, const lt_item *item,
                                               lt_op_kind direction);

// Either, for an item that has a touch.
LT_INLINE LT_MUST_USE lt_status lt_transfer_plan_item(const lt_table *table, lt_plan *plan,
                                                      const lt_item *item, lt_op_kind direction) {
  const lt_entry *entry = plan->touches.at[item->touch].entry;
  LT_TRY(LT_UNLIKELY(item->flags & LT_ITEM_STRIDED)
             ? lt_transfer_plan_strided(table, plan, entry, item, direction)
             : lt_transfer_plan(table, &plan->batch, entry,
                                (lt_transfer){direction, item->begin, item->size}));
  return lt_plan_name_ops(plan, item);
}

#endif
