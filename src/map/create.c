#include "map/create.h"

#include "map/match.h"

enum { LEAST_ALIGNMENT = 16, VECTOR_ALIGNMENT = 64 };

// The type is unknown, but its alignment divides both the address and the size. A variable or an
// enclosing struct may be aligned further, which matters up to the width of a vector.
static inline uint8_t alignment_log_for(uintptr_t base, uintptr_t begin, size_t size) {
  size_t candidates = lt_alignment_of(begin | size, LT_GREATEST_ALIGNMENT) |
                      lt_alignment_of(begin, VECTOR_ALIGNMENT) |
                      lt_alignment_of(base, VECTOR_ALIGNMENT) | LEAST_ALIGNMENT;
  return (uint8_t)(63 - __builtin_clzl(candidates));
}

static inline void include_item(lt_plan *plan, lt_entry *entry, lt_item *item) {
  uint8_t alignment_log = alignment_log_for(item->base, item->begin, item->size);
  item->touch = entry->touch;
  plan->touches.at[item->touch].flags |= item->flags & LT_TOUCH_ITEM_FLAGS;
  entry->base = LT_MIN(entry->base, item->base);
  entry->alignment_log = LT_MAX(entry->alignment_log, alignment_log);
}

static inline lt_entry *insert_new(lt_table *table, lt_plan *plan, uintptr_t begin, uintptr_t end) {
  lt_entry *entry = lt_table_insert(table, begin, end, LT_STATE_NEW);
  if (!entry) return NULL;
  entry->touch = (uint32_t)plan->touches.count;
  LT_VECTOR_NEXT(plan->touches) = (lt_touch){entry, LT_TOUCH_COUNTED | LT_TOUCH_CREATED, 0};
  plan->is_filling = plan->has_created = true;
  return entry;
}

static void remove_new(lt_table *table, lt_touch *touch) {
  lt_table_unlink(table, touch->entry);
  lt_table_free_entry(table, touch->entry);
  *touch = (lt_touch){0};
}

// Every entry that overlaps the range is new. Their touches are left empty.
static LT_NOINLINE lt_entry *insert_union(lt_table *table, lt_plan *plan, uintptr_t begin,
                                          uintptr_t end) {
  uintptr_t base = begin;
  uint32_t flags = 0;
  uint8_t alignment_log = 0;
  for (const lt_entry *part; (part = lt_table_seek(table, begin)) && part->begin < end;) {
    begin = LT_MIN(begin, part->begin);
    end = LT_MAX(end, part->end);
    base = LT_MIN(base, part->base);
    alignment_log = LT_MAX(alignment_log, part->alignment_log);
    flags |= plan->touches.at[part->touch].flags;
    remove_new(table, &plan->touches.at[part->touch]);
  }
  lt_entry *entry = insert_new(table, plan, begin, end);
  if (!entry) return NULL;
  entry->base = base;
  entry->alignment_log = alignment_log;
  plan->touches.at[entry->touch].flags |= flags;
  return entry;
}

static LT_NOINLINE void follow_unions(const lt_table *table, lt_plan *plan) {
  LT_FOR_EACH(lt_item, item, plan->items)
    if (item->touch != LT_NO_TOUCH && !plan->touches.at[item->touch].entry)
      item->touch = lt_table_seek(table, item->begin)->touch;
}

lt_status lt_create_missing(lt_table *table, lt_plan *plan, size_t *unmatched) {
  bool has_unions = false;
  size_t included = 0;
  LT_FOR_EACH(lt_item, item, plan->items) {
    item->touch = LT_NO_TOUCH;
    if ((item->flags & (LT_ITEM_ROLES | LT_ITEM_PRESENT)) || item->size == 0) continue;
    if (!item->base || !lt_match_is_range(item->begin, item->size)) return lt_match_bad_range(item);
    uintptr_t end = item->begin + item->size;
    lt_entry *entry = lt_table_seek_to_change(table, item->begin);
    if (!entry || entry->begin >= end) {
      entry = insert_new(table, plan, item->begin, end);
    } else if (lt_entry_holds(entry, item->begin, item->size)) {
      if (!(lt_entry_state(entry) & LT_STATE_NEW)) continue;
    } else if (lt_match_overlap(table, item->begin, item->size)) {
      continue; // matching decides whether that is an error
    } else {
      has_unions = true;
      entry = insert_union(table, plan, item->begin, end);
    }
    if (!entry) return lt_out_of_memory();
    include_item(plan, entry, item);
    included++;
  }
  if (has_unions) follow_unions(table, plan);
  *unmatched = plan->items.count - included;
  return LT_OK;
}

void lt_create_discard(lt_table *table, lt_plan *plan) {
  LT_FOR_EACH(lt_touch, touch, plan->touches)
    if (touch->flags & LT_TOUCH_CREATED) remove_new(table, touch);
  plan->is_filling = false;
}

lt_status lt_create_privates(lt_plan *plan) {
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if (!(item->flags & LT_ITEM_PRIVATE)) continue;
    uintptr_t begin = item->flags & LT_ITEM_ATTACH ? item->base : item->begin;
    if (item->size && !lt_match_is_range(begin, item->size)) return lt_match_bad_range(item);
    if (!LT_VECTOR_RESERVE(plan->privates, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(plan->privates) = (lt_private){
        item,
        lt_need_for(begin, LT_MAX(item->size, 1), alignment_log_for(item->base, begin, item->size)),
        {0}};
  }
  return LT_OK;
}
