#include "map/create.h"

#include "map/match.h"

enum { LEAST_ALIGNMENT = 16, VECTOR_ALIGNMENT = 64 };

static void remove_new(lt_table *table, lt_entry *entry) {
  lt_table_unlink(table, entry);
  lt_table_free_entry(table, entry);
}

// Every entry that overlaps the range is new.
static lt_entry *insert_union(lt_table *table, lt_plan *plan, uintptr_t begin, uintptr_t end) {
  for (lt_entry *part; (part = lt_table_seek(table, begin)) && part->begin < end;) {
    begin = LT_MIN(begin, part->begin);
    end = LT_MAX(end, part->end);
    plan->created.at[part->holds] = NULL;
    remove_new(table, part);
  }
  return lt_table_insert(table, begin, end, LT_STATE_NEW);
}

lt_status lt_create_missing(lt_table *table, lt_plan *plan) {
  if (!LT_VECTOR_RESERVE(plan->created, plan->items.count)) return lt_out_of_memory();
  const lt_entry *recent = NULL;
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if ((item->flags & (LT_ITEM_ROLES | LT_ITEM_PRESENT)) || item->size == 0) continue;
    if (recent && lt_entry_holds(recent, item->begin, item->size)) continue;
    if (!item->base || !lt_match_is_range(item->begin, item->size)) return lt_match_bad_range(item);
    uintptr_t end = item->begin + item->size;
    lt_entry *entry = lt_table_seek(table, item->begin);
    if (!entry || entry->begin >= end) {
      entry = lt_table_insert(table, item->begin, end, LT_STATE_NEW);
    } else if (lt_entry_holds(entry, item->begin, item->size)) {
      if (item->flags & LT_ITEM_ENCLOSES) recent = entry;
      continue;
    } else if (lt_match_overlap(table, item->begin, item->size)) {
      continue; // matching decides whether that is an error
    } else {
      recent = NULL;
      entry = insert_union(table, plan, item->begin, end);
    }
    if (!entry) return lt_out_of_memory();
    if (item->flags & LT_ITEM_ENCLOSES) recent = entry;
    // Until it is counted, a new entry keeps its place in the list, and then its need, here.
    entry->holds = (uint32_t)plan->created.count;
    LT_VECTOR_NEXT(plan->created) = entry;
  }
  return LT_OK;
}

void lt_create_discard(lt_table *table, lt_plan *plan) {
  LT_FOR_EACH(lt_entry *, entry, plan->created)
    if (*entry) remove_new(table, *entry);
  plan->created.count = plan->needs.count = 0;
}

// The type is unknown, but its alignment divides both the address and the size. A variable or an
// enclosing struct may be aligned further, which matters up to the width of a vector.
static size_t alignment_for(uintptr_t base, uintptr_t begin, size_t size) {
  size_t of_type = lt_alignment_of(begin | size, LT_GREATEST_ALIGNMENT);
  size_t of_variable = lt_alignment_of(begin, VECTOR_ALIGNMENT);
  size_t of_struct = lt_alignment_of(base, VECTOR_ALIGNMENT);
  return LT_MAX(LT_MAX(of_type, LEAST_ALIGNMENT), LT_MAX(of_variable, of_struct));
}

// The copy lies as far past a multiple of the alignment as the original does.
static void size_need(lt_need *need, uintptr_t begin, size_t size, size_t alignment) {
  need->alignment = LT_MAX(need->alignment, alignment);
  need->size = (begin & (need->alignment - 1)) + size;
}

static lt_status need_private(lt_plan *plan, lt_item *item) {
  uintptr_t begin = item->flags & LT_ITEM_ATTACH ? item->base : item->begin;
  if (item->size && !lt_match_is_range(begin, item->size)) return lt_match_bad_range(item);
  item->touch = (uint32_t)plan->needs.count;
  lt_need *need = &LT_VECTOR_NEXT(plan->needs);
  *need = (lt_need){.item = item};
  size_need(need, begin, LT_MAX(item->size, 1), alignment_for(item->base, begin, item->size));
  return LT_OK;
}

static void need_storage(const lt_table *table, lt_plan *plan, const lt_item *item) {
  lt_touch *touch = &plan->touches.at[item->touch];
  lt_entry *entry = touch->entry;
  if (!(touch->flags & LT_TOUCH_CREATED)) {
    touch->flags |= LT_TOUCH_CREATED;
    entry->is_shared = table->shares_host_memory && !(touch->item_flags & LT_ITEM_CLOSE);
    entry->holds = (uint32_t)plan->needs.count;
    if (!entry->is_shared) LT_VECTOR_NEXT(plan->needs) = (lt_need){.item = item, .entry = entry};
  }
  entry->base = LT_MIN(entry->base, item->base);
  if (entry->is_shared) return;
  lt_need *need = &plan->needs.at[entry->holds];
  if (!need->item->name || (need->item->flags & LT_ITEM_ENCLOSES)) need->item = item;
  size_need(need, entry->begin, entry->end - entry->begin,
            alignment_for(item->base, item->begin, item->size));
}

lt_status lt_create_list_needs(const lt_table *table, lt_plan *plan) {
  size_t most = plan->item_flags & LT_ITEM_PRIVATE ? plan->items.count : plan->created.count;
  if (!LT_VECTOR_RESERVE(plan->needs, most)) return lt_out_of_memory();
  LT_FOR_EACH(lt_item, item, plan->items) {
    if (item->flags & LT_ITEM_PRIVATE) LT_TRY(need_private(plan, item));
    else if (!(item->flags & LT_ITEM_ROLES) && item->size && item->touch != LT_NO_TOUCH &&
             (lt_entry_state(plan->touches.at[item->touch].entry) & LT_STATE_NEW))
      need_storage(table, plan, item);
  }
  return LT_OK;
}
