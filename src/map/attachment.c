#include "map/attachment.h"

static uintptr_t count_of(const lt_table *table, uintptr_t pointer) {
  return LT_UNLIKELY(table->attachment_counts.root)
             ? (uintptr_t)lt_btree_find(&table->attachment_counts, pointer).value
             : 0;
}

static bool set_count(lt_table *table, uintptr_t pointer, uintptr_t count) {
  if (count) return lt_btree_put(&table->attachment_counts, pointer, (void *)count);
  if (count_of(table, pointer)) lt_btree_remove(&table->attachment_counts, pointer);
  return true;
}

LT_INLINE lt_status note_change(const lt_table *table, lt_plan *plan, uintptr_t pointer) {
  if (!LT_VECTOR_RESERVE(plan->attachment_changes, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(plan->attachment_changes) = (lt_attachment_change){
      pointer, lt_btree_find(&table->attachments, pointer), count_of(table, pointer)};
  return LT_OK;
}

static LT_NOINLINE uintptr_t next_count(const lt_table *table, const lt_item *item,
                                        uintptr_t value) {
  if (item->target_touch == LT_NO_TOUCH) return 0;
  bool is_same = (uintptr_t)lt_btree_find(&table->attachments, item->base).value == value;
  return is_same ? count_of(table, item->base) + 1 : 1;
}

static lt_status attach(lt_table *table, lt_plan *plan, const lt_item *item) {
  const lt_touch *touch = &plan->touches.at[item->touch];
  lt_entry *entry = touch->entry;
  uint64_t state = lt_entry_state(entry);
  if (entry->is_shared || (state & LT_STATE_GONE)) return LT_OK;
  bool is_counted = item->flags & LT_ITEM_TALLIED;
  uintptr_t value = lt_attachment_value(plan, item);
  uintptr_t count = LT_UNLIKELY(is_counted) ? next_count(table, item, value) : 0;
  if (count <= 1) LT_TRY(lt_attachment_plan_store(plan, item, entry->offset, value));
  if (!(touch->flags & LT_TOUCH_CREATED)) LT_TRY(note_change(table, plan, item->base));
  if (!(state & LT_STATE_ATTACHED)) atomic_fetch_or(&entry->state, LT_STATE_ATTACHED);
  return lt_btree_put(&table->attachments, item->base, (void *)value) &&
                 (!is_counted || set_count(table, item->base, count))
             ? LT_OK
             : lt_out_of_memory();
}

lt_status lt_attachments_make(lt_table *table, lt_plan *plan) {
  LT_FOR_EACH(const lt_item, item, plan->items)
    if ((item->flags & LT_ITEM_ROLES) == LT_ITEM_ATTACH && item->touch != LT_NO_TOUCH)
      LT_TRY(attach(table, plan, item));
  return LT_OK;
}

// An entry that is leaving takes its attachments along.
static lt_status detach(lt_table *table, lt_plan *plan, const lt_item *item) {
  const lt_entry *entry = plan->touches.at[item->touch].entry;
  uintptr_t count = count_of(table, item->base), value;
  if (!count || (lt_entry_state(entry) & (LT_STATE_BUSY | LT_STATE_GONE))) return LT_OK;
  LT_TRY(note_change(table, plan, item->base));
  if (count > 1 && !(item->flags & LT_ITEM_DELETE))
    return set_count(table, item->base, count - 1) ? LT_OK : lt_out_of_memory();
  lt_table_forget_attachments(table, item->base, item->base);
  memcpy(&value, (const void *)item->base, sizeof value);
  return lt_attachment_plan_store(plan, item, entry->offset, value);
}

lt_status lt_attachments_take_back(lt_table *table, lt_plan *plan) {
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (plan->kind == LT_CONSTRUCT_EXIT ? lt_item_is_counted_pointer(item)
                                        : lt_item_has_counted_attachment(item))
      LT_TRY(detach(table, plan, item));
  return LT_OK;
}

// Another thread may have removed the pointer's entry meanwhile.
static bool is_still_held(const lt_plan *plan, uintptr_t pointer) {
  LT_FOR_EACH(const lt_touch, touch, plan->touches)
    if (touch->entry && lt_entry_holds(touch->entry, pointer, 1) &&
        !(lt_entry_state(touch->entry) & LT_STATE_GONE))
      return true;
  return false;
}

void lt_attachments_restore(lt_table *table, lt_plan *plan) {
  while (plan->attachment_changes.count) {
    lt_attachment_change change = plan->attachment_changes.at[--plan->attachment_changes.count];
    if (!lt_btree_find(&table->attachments, change.pointer).key &&
        !(change.count_before && is_still_held(plan, change.pointer)))
      continue;
    if (!change.before.key ||
        !lt_btree_put(&table->attachments, change.pointer, change.before.value) ||
        !set_count(table, change.pointer, change.count_before))
      lt_table_forget_attachments(table, change.pointer, change.pointer);
  }
}
