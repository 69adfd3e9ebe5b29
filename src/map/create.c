#include "map/create.h"

#include "map/match.h"
#include "map/sparse.h"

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
  uint32_t creator;
} extent;

LT_INLINE extent extent_of(const lt_plan *plan, const lt_item *item) {
  return (extent){item->base,
                  item->begin,
                  item->begin + item->size,
                  item->flags & LT_TOUCH_ITEM_FLAGS,
                  alignment_log_for(item->base, item->begin, item->size),
                  (uint32_t)(item - plan->items.at)};
}

LT_INLINE lt_entry *touch_new(lt_plan *plan, lt_entry *entry, extent wanted) {
  if (!entry) return NULL;
  entry->base = LT_MIN(wanted.base, wanted.begin);
  entry->alignment_log = wanted.alignment_log;
  entry->touch = (uint32_t)plan->touches.count;
  LT_VECTOR_NEXT(plan->touches) =
      (lt_touch){entry, LT_TOUCH_COUNTED | LT_TOUCH_CREATED | wanted.flags, {wanted.creator}};
  return entry;
}

LT_INLINE lt_entry *insert_new(lt_table *table, lt_plan *plan, extent wanted) {
  return touch_new(plan, lt_table_insert(table, wanted.begin, wanted.end, LT_STATE_NEW), wanted);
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
    all = (extent){LT_MIN(all.base, part->base),
                   LT_MIN(all.begin, part->begin),
                   LT_MAX(all.end, part->end),
                   all.flags | touch->flags,
                   LT_MAX(all.alignment_log, part->alignment_log),
                   LT_MIN(all.creator, touch->creator)};
    remove_new(table, touch);
  }
  return insert_new(table, plan, all);
}

static LT_NOINLINE void follow_unions(const lt_table *table, lt_plan *plan) {
  LT_FOR_EACH(lt_item, item, plan->items) {
    if (item->touch == LT_NO_TOUCH || plan->touches.at[item->touch].entry) continue;
    const lt_entry *sparse = lt_sparse_find(table, item->begin, 0);
    item->touch = (sparse ? sparse : lt_table_seek(table, item->begin))->touch;
  }
}

// The entry takes the place of the new ones that the grid crosses.
static lt_entry *insert_sparse(lt_table *table, lt_plan *plan, const lt_grid *grid, extent wanted) {
  lt_entry *entry = touch_new(plan, lt_sparse_insert(table, grid), wanted);
  for (lt_entry *other; entry && (other = lt_sparse_overlap(table, grid, true, entry));) {
    lt_touch *touch = &plan->touches.at[other->touch];
    if (!lt_sparse_take_over(table, entry, other)) return NULL;
    include(plan, entry,
            (extent){other->base, other->begin, other->end, touch->flags, other->alignment_log, 0});
    remove_new(table, touch);
  }
  return entry;
}

LT_INLINE bool may_create(const lt_item *item) {
  return !(item->flags & (LT_ITEM_ROLES | LT_ITEM_PRESENT)) && item->size;
}

// These come last, so that a row finds its whole matrix whatever the order of the clauses.
static LT_NOINLINE lt_status create_strided(lt_table *table, lt_plan *plan, size_t *included) {
  LT_FOR_EACH(const lt_item_grid, listed, plan->grids) {
    lt_item *item = &plan->items.at[listed->item];
    const lt_grid *grid = &listed->grid;
    if (!may_create(item) || lt_sparse_overlap(table, grid, false, NULL)) continue;
    lt_entry *entry = lt_table_seek(table, grid->first);
    if (!entry || !lt_entry_holds(entry, grid->first, grid->span))
      entry = lt_sparse_holder(table, grid);
    if (entry) include(plan, entry, extent_of(plan, item));
    else entry = insert_sparse(table, plan, grid, extent_of(plan, item));
    if (!entry) return lt_out_of_memory();
    item->touch = entry->touch;
    ++*included;
  }
  return LT_OK;
}

// Whether an item is strided, or meets something older that the tree alone may not show.
static LT_NOINLINE bool is_left_for_later(const lt_table *table, const lt_item *item) {
  lt_grid range;
  lt_grid_of_range(&range, item->begin, item->size);
  return (item->flags & LT_ITEM_STRIDED) || lt_sparse_overlap(table, &range, false, NULL);
}

lt_status lt_create_missing(lt_table *table, lt_plan *plan, size_t *unmatched) {
  bool has_gaps = plan->grids.count | table->parts.count, has_unions = has_gaps;
  size_t included = 0;
  LT_FOR_EACH(lt_item, item, plan->items) {
    item->touch = LT_NO_TOUCH;
    if (!may_create(item)) continue;
    uintptr_t begin = item->begin;
    size_t size = item->size;
    if (LT_UNLIKELY(!item->base || !lt_match_is_range(begin, size)))
      return lt_match_bad_range(item);
    if (LT_UNLIKELY(has_gaps) && is_left_for_later(table, item)) continue;
    extent wanted = extent_of(plan, item);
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
  if (LT_UNLIKELY(has_gaps)) LT_TRY(create_strided(table, plan, &included));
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
