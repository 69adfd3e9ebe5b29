// What happens on entry to a construct, once its entries have device memory.
#include "map/attachment.h"
#include "map/map.h"
#include "map/transfer.h"

static uintptr_t private_offset(const lt_private *storage) {
  return lt_need_offset(storage->need, storage->block, lt_item_private_begin(storage->item));
}

static lt_status plan_pointer(lt_plan *plan, const lt_item *item, uintptr_t offset) {
  return lt_attachment_plan_store(plan, item, offset, lt_attachment_value(plan, item));
}

static lt_status plan_private(lt_plan *plan, const lt_private *storage) {
  const lt_item *item = storage->item;
  uintptr_t offset = private_offset(storage);
  if (item->flags & LT_ITEM_ATTACH) return plan_pointer(plan, item, offset);
  if (!(item->flags & LT_ITEM_TO) || !item->size) return LT_OK;
  LT_TRY(lt_batch_add_copy(
      &plan->batch, (lt_op){LT_OP_COPY_IN, 0, item->begin + offset, item->begin, item->size}));
  return lt_plan_name_ops(plan, item);
}

static lt_status plan_private_capture(lt_plan *plan, const lt_item *capture) {
  LT_FOR_EACH(const lt_private, storage, plan->privates) {
    const lt_item *closure = storage->item;
    if (!(closure->flags & LT_ITEM_ATTACH) &&
        lt_fits(capture->base - closure->begin, capture->size, closure->size))
      return plan_pointer(plan, capture, private_offset(storage));
  }
  return LT_OK;
}

static lt_status plan_privates(lt_plan *plan) {
  LT_FOR_EACH(const lt_private, storage, plan->privates) LT_TRY(plan_private(plan, storage));
  if (!(plan->item_flags & LT_ITEM_CAPTURE)) return LT_OK;
  LT_FOR_EACH(const lt_item, item, plan->items)
    if ((item->flags & LT_ITEM_CAPTURE) && item->target_touch != LT_NO_TOUCH)
      LT_TRY(plan_private_capture(plan, item));
  return LT_OK;
}

static bool copies_in(const lt_item *item, uint32_t excluded) {
  return (item->flags & (LT_ITEM_ROLES | LT_ITEM_TO | excluded)) == LT_ITEM_TO && item->size &&
         item->touch != LT_NO_TOUCH;
}

// Nobody else can reach new entries yet, so this needs no lock.
static lt_status plan_filling(lt_plan *plan) {
  if (!LT_VECTOR_RESERVE(plan->batch.ops, plan->items.count)) return lt_out_of_memory();
  const lt_touch *touches = plan->touches.at;
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if (!copies_in(item, LT_ITEM_STRIDED) || !lt_touch_has_need(&touches[item->touch])) continue;
    LT_VECTOR_NEXT(plan->batch.ops) = lt_transfer_op(
        touches[item->touch].entry, (lt_transfer){LT_OP_COPY_IN, item->begin, item->size});
    LT_TRY(lt_plan_name_ops(plan, item));
  }
  return LT_OK;
}

// Those that need the table: `always` into an older entry, and strided ones into a new one.
static lt_status plan_other_copies(const lt_table *table, lt_plan *plan) {
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if (!copies_in(item, 0)) continue;
    bool is_new = plan->touches.at[item->touch].flags & LT_TOUCH_CREATED;
    if (item->flags & (is_new ? LT_ITEM_STRIDED : LT_ITEM_ALWAYS))
      LT_TRY(lt_transfer_plan_item(table, plan, item, LT_OP_COPY_IN));
  }
  return LT_OK;
}

// Other threads may use the new entries as soon as the data is in place, before the kernel ends.
static void publish(void *argument) {
  lt_plan *plan = argument;
  LT_FOR_EACH(const lt_touch, touch, plan->touches) {
    if (!(touch->flags & LT_TOUCH_CREATED)) continue;
    uint64_t state = lt_entry_state(touch->entry);
    assert((state & LT_STATE_BUSY) && lt_state_pins(state) == 1);
    atomic_store_explicit(&touch->entry->state, state & ~LT_STATE_BUSY, memory_order_release);
  }
  plan->is_filling = false;
}

static lt_status list_parameters(lt_plan *plan) {
  if (!LT_VECTOR_RESERVE(plan->parameters, plan->items.count + 1)) return lt_out_of_memory();
  uintptr_t *next = plan->parameters.at + 1;
  const lt_private *storage = plan->privates.at;
  LT_FOR_EACH(const lt_item, item, plan->items) {
    assert(storage || !(item->flags & LT_ITEM_PRIVATE));
    *next = LT_UNLIKELY(item->flags & LT_ITEM_PRIVATE) ? item->base + private_offset(storage++)
                                                       : lt_plan_translate(plan, item);
    next += (item->flags & LT_ITEM_PARAMETER) != 0;
  }
  plan->parameters.count = (size_t)(next - plan->parameters.at);
  return LT_OK;
}

lt_status lt_map_plan_entry(lt_table *table, lt_plan *plan) {
  assert(lt_plan_is_entry(plan) && !plan->batch.ops.count);
  lt_status status = plan->is_filling ? plan_filling(plan) : LT_OK;
  if (!status && plan->privates.count) status = plan_privates(plan);
  if (!status && (plan->item_flags & (LT_ITEM_ALWAYS | LT_ITEM_STRIDED))) {
    lt_read_lock(&table->lock);
    status = plan_other_copies(table, plan);
    lt_read_unlock(&table->lock);
  }
  if (!status && plan->attaches) {
    lt_write_lock(&table->lock);
    status = lt_attachments_make(table, plan);
    lt_write_unlock(&table->lock);
  }
  if (!status && plan->is_filling && !plan->withholds_entries) {
    plan->batch.notify = publish;
    plan->batch.notify_argument = plan;
    status = lt_plan_add_step(plan, LT_OP_NOTIFY);
  }
  return status || plan->kind != LT_CONSTRUCT_TARGET ? status : list_parameters(plan);
}
