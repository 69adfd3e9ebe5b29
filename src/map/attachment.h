// Setting the device's copy of a pointer, and remembering that. All but the first two need the
// table's lock exclusively.
#ifndef LIGHTER_MAP_ATTACHMENT_H
#define LIGHTER_MAP_ATTACHMENT_H

#include "map/plan.h"

// The host's value of the pointer, moved to the device's copy of its target if it has one.
static inline uintptr_t lt_attachment_value(const lt_plan *plan, const lt_item *item) {
  uintptr_t value;
  memcpy(&value, (const void *)item->base, sizeof value);
  if (item->target_touch != LT_NO_TOUCH)
    value += plan->touches.at[item->target_touch].entry->offset;
  return value;
}

// Gives that value to the copy of the pointer that lies `offset` from the host's. A Fortran
// descriptor has more bytes, which travel along.
static inline LT_MUST_USE lt_status lt_attachment_plan_store(lt_plan *plan, const lt_item *item,
                                                             uintptr_t offset, uintptr_t value) {
  uintptr_t rest = item->base + sizeof value;
  if (item->size > sizeof value)
    LT_TRY(lt_batch_add(&plan->batch,
                        (lt_op){LT_OP_COPY_IN, 0, rest + offset, rest, item->size - sizeof value}));
  LT_TRY(lt_batch_add(&plan->batch,
                      (lt_op){LT_OP_STORE, 0, item->base + offset, value, sizeof value}));
  return lt_plan_name_ops(plan, item);
}

// For each of the plan's attachments that has a touch.
LT_MUST_USE lt_status lt_attachments_make(lt_table *table, lt_plan *plan);

// For those that are counted. Comes after the copies out, which must still pass over them.
LT_MUST_USE lt_status lt_attachments_take_back(lt_table *table, lt_plan *plan);

// Undoes what those two did to the table.
void lt_attachments_restore(lt_table *table, lt_plan *plan);

#endif
