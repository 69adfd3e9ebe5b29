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

#endif
