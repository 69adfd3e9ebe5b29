#include "map/create.h"

#include "map/match.h"

enum { LEAST_ALIGNMENT_LOG = 4, VECTOR_ALIGNMENT = 64 };

// The type is unknown, but its alignment divides both the address and the size. A variable or an
// enclosing struct may be aligned further, which matters up to the width of a vector.
LT_INLINE uint8_t alignment_log_for(uintptr_t base, uintptr_t begin, size_t size) {
  int of_type = __builtin_ctzl(begin | size | LT_GREATEST_ALIGNMENT);
  int of_variable = __builtin_ctzl(begin | VECTOR_ALIGNMENT),
      of_struct = __builtin_ctzl(base | VECTOR_ALIGNMENT);
  return (uint8_t)LT_MAX(LT_MAX(of_type, LEAST_ALIGNMENT_LOG), LT_MAX(of_variable, of_struct));
}

// What an entry must allow for: one item, or all those of the entries that it replaces.
typedef struct {
  uintptr_t base, begin, end;
  uint32_t flags;
  uint8_t alignment_log;
} extent;

LT_INLINE lt_entry *insert_new(lt_table *table, lt_plan *plan, extent wanted) {
  lt_entry *entry = lt_table_insert(table, wanted.begin, wanted.end, LT_STATE_NEW);
  if (!entry) return NULL;
  entry->base = LT_MIN(wanted.base, wanted.begin);
  entry->alignment_log = wanted.alignment_log;
  entry->touch = (uint32_t)plan->touches.count;
  LT_VECTOR_NEXT(plan->touches) =
      (lt_touch){entry, LT_TOUCH_COUNTED | LT_TOUCH_CREATED | wanted.flags, 0};
  return entry;
}

static void include(lt_plan *plan, lt_entry *entry, extent part) {
  plan->touches.at[entry->touch].flags |= part.flags;
  entry->base = LT_MIN(entry->base, part.base);
  entry->alignment_log = LT_MAX(entry->alignment_log, part.alignment_log);
}

static void remove_new(lt_table *table, lt_touch *touch) {
  lt_table_unlink(table, touch->entry);
  lt_table_free_entry(table, touch->entry);
  *touch = (lt_touch){0};
}

// Every entry that overlaps the range is new. Their touches are left empty.
static LT_NOINLINE lt_entry *insert_union(lt_table *table, lt_plan *plan, extent all) {
  for (const lt_entry *part; (part = lt_table_seek(table, all.begin)) && part->begin < all.end;) {
    lt_touch *touch = &plan->touches.at[part->touch];
    all = (extent){LT_MIN(all.base, part->base), LT_MIN(all.begin, part->begin),
                   LT_MAX(all.end, part->end), all.flags | touch->flags,
                   LT_MAX(all.alignment_log, part->alignment_log)};
    remove_new(table, touch);
  }
  return insert_new(table, plan, all);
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
    uintptr_t base = item->base, begin = item->begin;
    size_t size = item->size;
    if (LT_UNLIKELY(!base || !lt_match_is_range(begin, size))) return lt_match_bad_range(item);
    extent wanted = {base, begin, begin + size, item->flags & LT_TOUCH_ITEM_FLAGS,
                     alignment_log_for(base, begin, size)};
    lt_entry *entry = lt_table_seek_to_change(table, begin);
    if (!entry || entry->begin >= wanted.end) {
      entry = insert_new(table, plan, wanted);
    } else if (lt_entry_holds(entry, begin, size)) {
      if (!(lt_entry_state(entry) & LT_STATE_NEW)) continue;
      include(plan, entry, wanted);
    } else if (lt_match_overlap(table, begin, size)) {
      continue; // matching decides whether that is an error
    } else {
      has_unions = true;
      entry = insert_union(table, plan, wanted);
    }
    if (!entry) return lt_out_of_memory();
    item->touch = entry->touch;
    included++;
  }
  if (has_unions) follow_unions(table, plan);
  plan->is_filling = plan->has_created = included > 0;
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
    uintptr_t begin = lt_item_private_begin(item);
    if (item->size && !lt_match_is_range(begin, item->size)) return lt_match_bad_range(item);
    if (!LT_VECTOR_RESERVE(plan->privates, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(plan->privates) = (lt_private){
        item,
        lt_need_for(begin, LT_MAX(item->size, 1), alignment_log_for(item->base, begin, item->size)),
        {0}};
  }
  return LT_OK;
}
