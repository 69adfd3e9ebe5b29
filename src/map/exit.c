// Lowering counts and letting go of entries, at the end of a construct or after its failure.
#include "map/attachment.h"
#include "map/map.h"
#include "map/transfer.h"

enum { LEAVING = LT_STATE_BUSY | LT_STATE_GONE };

static bool is_last_pin(uint64_t state) {
  return (state & LT_STATE_GONE) && lt_state_pins(state) == 1;
}

// The caller holds the lock exclusively.
LT_INLINE void free_entry(lt_table *table, lt_plan *plan, lt_entry *entry) {
  if (entry->block.owner) LT_VECTOR_NEXT(plan->unused_blocks) = entry->block;
  lt_table_free_entry(table, entry);
}

static bool has_count_to_drop(const lt_touch *touch) {
  return (touch->flags & (LT_TOUCH_COUNTED | LT_TOUCH_DROPPED)) == LT_TOUCH_COUNTED;
}

// A count that stays above zero needs no lock. `also` drops the pin in the same step.
static bool drop_unless_last(lt_touch *touch, uint64_t also) {
  lt_entry *entry = touch->entry;
  if (touch->flags & (LT_ITEM_HOLD | LT_ITEM_DELETE)) return false;
  if (entry->kind == LT_ENTRY_COUNTED) {
    if (!lt_entry_drop_unless_last(entry, also)) return false;
    touch->dropped = 1;
    if (also) touch->entry = NULL;
  }
  touch->flags |= LT_TOUCH_DROPPED;
  return true;
}

static LT_NOINLINE void drop_locked(lt_plan *plan, lt_touch *touch) {
  lt_entry *entry = touch->entry;
  bool is_hold = touch->flags & LT_ITEM_HOLD, deletes = touch->flags & LT_ITEM_DELETE;
  // Busy from this construct's own filling, failed or withheld, is not another's removal.
  uint64_t leaving = plan->is_filling && (touch->flags & LT_TOUCH_CREATED) ? 0 : LEAVING;
  uint64_t state = lt_entry_state(entry), next;
  assert(lt_state_pins(state));
  touch->flags |= LT_TOUCH_DROPPED;
  if (state & leaving) {
    touch->flags |= LT_TOUCH_LOST;
    return;
  }
  if (is_hold && entry->holds) {
    entry->holds--;
    touch->dropped = 1;
  }
  if (entry->kind != LT_ENTRY_COUNTED) return;
  uint32_t tally = touch->flags & LT_ITEM_TALLIED ? lt_plan_tally(plan, touch) : 1;
  bool dies;
  do {
    uint64_t references = lt_state_references(state), fall = 0;
    if (!is_hold) {
      fall = deletes ? references : LT_MIN(references, tally);
      touch->dropped = (uint32_t)LT_MIN(fall, UINT32_MAX);
    }
    dies = fall == references && entry->holds == 0;
    next = (state - fall * LT_STATE_REFERENCE) | (dies ? LT_STATE_BUSY : 0);
  } while (!atomic_compare_exchange_weak(&entry->state, &state, next));
  if (!dies) return;
  touch->flags |= LT_TOUCH_DYING;
  plan->removes = true;
}

static void drop_all_locked(lt_plan *plan) {
  LT_FOR_EACH(lt_touch, touch, plan->touches) {
    if (!has_count_to_drop(touch)) continue;
    lt_entry *entry = touch->entry;
    // With the only reference and the only pin, and the lock, no other thread can interfere.
    if (lt_entry_state(entry) != LT_STATE_REFERENCE + LT_STATE_PIN || entry->holds ||
        (touch->flags & LT_ITEM_HOLD)) {
      drop_locked(plan, touch);
      continue;
    }
    atomic_store_explicit(&entry->state, LT_STATE_BUSY + LT_STATE_PIN, memory_order_relaxed);
    touch->flags |= LT_TOUCH_DROPPED | LT_TOUCH_DYING;
    touch->dropped = 1;
    plan->removes = true;
  }
}

// Last first: entries tend to be made in address order, and a leaf loses its last key most cheaply.
static void let_go_locked(lt_table *table, lt_plan *plan) {
  assert(lt_write_is_locked(&table->lock));
  while (plan->touches.count) {
    const lt_touch *touch = &plan->touches.at[--plan->touches.count];
    lt_entry *entry = touch->entry;
    if (!entry) continue;
    if (touch->flags & LT_TOUCH_DYING) {
      assert((lt_entry_state(entry) & LEAVING) == LT_STATE_BUSY && !entry->holds);
      lt_table_unlink(table, entry);
      // Nobody can add a pin now, so a single one is this construct's.
      if (lt_state_pins(lt_entry_state(entry)) == 1) {
        free_entry(table, plan, entry);
        continue;
      }
      atomic_fetch_or(&entry->state, LT_STATE_GONE);
    }
    if (is_last_pin(atomic_fetch_sub(&entry->state, LT_STATE_PIN))) free_entry(table, plan, entry);
  }
  plan->removes = false;
}

static bool copies_out(const lt_item *item) {
  return (item->flags & (LT_ITEM_ROLES | LT_ITEM_FROM)) == LT_ITEM_FROM &&
         item->touch != LT_NO_TOUCH;
}

LT_INLINE lt_status plan_copy_out(const lt_table *table, lt_plan *plan, const lt_item *item) {
  return lt_transfer_plan_item(table, plan, item, LT_OP_COPY_OUT);
}

lt_status lt_map_plan_certain_copies(lt_table *table, lt_plan *plan) {
  lt_status status = LT_OK;
  lt_read_lock(&table->lock);
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (!status && copies_out(item) &&
        ((item->flags & LT_ITEM_ALWAYS) ||
         (plan->touches.at[item->touch].flags & LT_TOUCH_CREATED)))
      status = plan_copy_out(table, plan, item);
  lt_read_unlock(&table->lock);
  return status;
}

// A `from` item is copied if any item of the construct takes its count to zero.
static lt_status plan_copies_out(const lt_table *table, lt_plan *plan) {
  uint32_t copied = plan->withholds_entries ? LT_TOUCH_CREATED : 0;
  uint32_t forcing = plan->withholds_entries ? 0 : LT_ITEM_ALWAYS;
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if (!copies_out(item)) continue;
    uint32_t flags = plan->touches.at[item->touch].flags;
    bool is_forced = (item->flags & forcing) && !(flags & LT_TOUCH_LOST);
    if (is_forced || (flags & (LT_TOUCH_DYING | copied)) == LT_TOUCH_DYING)
      LT_TRY(plan_copy_out(table, plan, item));
  }
  return LT_OK;
}

static bool drop_all_unless_last(lt_plan *plan, bool forces_copies) {
  // A failed exit data must be able to put its counts back, so it keeps its pins.
  uint64_t pin = plan->kind == LT_CONSTRUCT_TARGET && !forces_copies ? LT_STATE_PIN : 0;
  bool dropped_all = true;
  LT_FOR_EACH(lt_touch, touch, plan->touches)
    if (has_count_to_drop(touch)) dropped_all &= drop_unless_last(touch, pin);
  return dropped_all;
}

lt_status lt_map_plan_exit(lt_table *table, lt_plan *plan) {
  assert(plan->kind == LT_CONSTRUCT_TARGET || plan->kind == LT_CONSTRUCT_EXIT);
  lt_plan_reset_batch(plan);
  bool is_tallied = plan->item_flags & LT_ITEM_TALLIED;
  if (!is_tallied) plan->attachment_changes.count = 0;
  bool forces_copies = plan->item_flags & LT_ITEM_ALWAYS;
  // What a construct has made, it nearly always removes.
  bool needs_lock = plan->has_created || is_tallied || !drop_all_unless_last(plan, forces_copies);
  lt_status status = LT_OK;
  if (needs_lock) {
    lt_write_lock(&table->lock);
    drop_all_locked(plan);
    if (plan->item_flags & LT_ITEM_FROM) status = plan_copies_out(table, plan);
    if (LT_UNLIKELY(is_tallied) && !status) status = lt_attachments_take_back(table, plan);
    if (!status && plan->batch.ops.count == 0) let_go_locked(table, plan);
    lt_write_unlock(&table->lock);
  } else if (forces_copies) {
    lt_read_lock(&table->lock);
    status = plan_copies_out(table, plan);
    lt_read_unlock(&table->lock);
  }
  return status;
}

static void give_up_privates(lt_plan *plan) {
  LT_FOR_EACH(const lt_private, storage, plan->privates)
    if (storage->block.owner) LT_VECTOR_NEXT(plan->unused_blocks) = storage->block;
}

void lt_map_finish(lt_table *table, lt_plan *plan) {
  give_up_privates(plan);
  if (plan->removes) {
    lt_write_lock(&table->lock);
    let_go_locked(table, plan);
    lt_write_unlock(&table->lock);
  }
  LT_FOR_EACH(const lt_touch, touch, plan->touches) {
    if (!touch->entry || !is_last_pin(atomic_fetch_sub(&touch->entry->state, LT_STATE_PIN)))
      continue;
    lt_write_lock(&table->lock);
    free_entry(table, plan, touch->entry);
    lt_write_unlock(&table->lock);
  }
}

static void restore_counts(lt_plan *plan) {
  LT_FOR_EACH(lt_touch, touch, plan->touches) {
    lt_entry *entry = touch->entry;
    if (touch->flags & LT_ITEM_HOLD) entry->holds += touch->dropped;
    else atomic_fetch_add(&entry->state, touch->dropped * LT_STATE_REFERENCE);
    if (touch->flags & LT_TOUCH_DYING) atomic_fetch_and(&entry->state, ~LT_STATE_BUSY);
    touch->flags &= ~(uint32_t)LT_TOUCH_DYING;
  }
}

void lt_map_undo(lt_table *table, lt_plan *plan) {
  lt_write_lock(&table->lock);
  give_up_privates(plan);
  lt_attachments_restore(table, plan);
  if (plan->kind == LT_CONSTRUCT_EXIT) restore_counts(plan);
  else drop_all_locked(plan);
  let_go_locked(table, plan);
  lt_write_unlock(&table->lock);
}
