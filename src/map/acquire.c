#include "base/backoff.h"
#include "map/create.h"
#include "map/map.h"
#include "map/match.h"
#include "map/sparse.h"

#include <string.h>

typedef enum {
  MATCHED,
  MISSING, // an entry must be made first
  BUSY,    // another construct is filling or removing an entry
  FAILED,
} outcome;

typedef struct {
  lt_table *table;
  lt_plan *plan;
  bool may_be_absent;
  lt_entry *pointers; // where the last attached pointer lay, as the next tends to
  lt_status failure;
} matcher;

static bool is_new(const lt_entry *entry) { return lt_entry_state(entry) & LT_STATE_NEW; }

static outcome fail(matcher *match, lt_status failure) {
  match->failure = failure;
  return FAILED;
}

LT_INLINE outcome record(lt_plan *plan, lt_entry *entry, uint32_t *touch) {
  uint64_t state = lt_entry_state(entry);
  if (LT_UNLIKELY(state & LT_STATE_BUSY)) return BUSY;
  *touch = state & LT_STATE_NEW ? entry->touch : lt_plan_touch(plan, entry);
  return MATCHED;
}

LT_INLINE outcome record_and_count(lt_plan *plan, lt_entry *entry, lt_item *item) {
  if (record(plan, entry, &item->touch) == BUSY) return BUSY;
  plan->touches.at[item->touch].flags |= LT_TOUCH_COUNTED | (item->flags & LT_TOUCH_ITEM_FLAGS);
  return MATCHED;
}

// An implicit map makes do with the one part of its variable that is mapped. Where there are gaps
// and the two only cross, a kernel would run past the copy, or use what was never filled.
static bool is_only_part(const lt_table *table, const lt_entry *part, const lt_grid *grid) {
  return (!grid->axis_count && !part->is_sparse) ||
         (lt_sparse_is_within(table, part, grid) && !lt_sparse_overlap(table, grid, false, part));
}

// The item is not within an entry of the tree that it may use.
static LT_NOINLINE outcome match_irregular(matcher *match, lt_item *item) {
  lt_plan *plan = match->plan;
  const lt_table *table = match->table;
  bool is_exit = plan->kind == LT_CONSTRUCT_EXIT;
  bool must_be_present = lt_match_must_be_present(table, item);
  if (item->size && !lt_match_is_range(item->begin, item->size))
    return is_exit && !item->begin && !must_be_present ? MATCHED
                                                       : fail(match, lt_match_bad_range(item));
  bool has_gaps = table->parts.count || (item->flags & LT_ITEM_STRIDED);
  lt_grid grid;
  if (LT_UNLIKELY(has_gaps)) {
    lt_plan_grid(plan, item, &grid);
    lt_entry *holder =
        item->size ? lt_sparse_holder(table, &grid) : lt_sparse_find(table, item->begin, 0);
    if (holder && !(must_be_present && is_new(holder))) return record_and_count(plan, holder, item);
  }
  if (!item->size) return must_be_present ? fail(match, lt_match_not_present(item)) : MATCHED;
  lt_entry *part = has_gaps ? lt_sparse_overlap(table, &grid, false, NULL)
                            : lt_match_overlap(table, item->begin, item->size);
  if (!part) {
    if (must_be_present) return fail(match, lt_match_not_present(item));
    return match->may_be_absent ? MATCHED : MISSING;
  }
  if (lt_entry_state(part) & LT_STATE_BUSY) return BUSY;
  if (part->is_shared ||
      ((item->flags & LT_ITEM_IMPLICIT) && (!has_gaps || is_only_part(table, part, &grid))))
    return record_and_count(plan, part, item);
  if (!is_exit || must_be_present) return fail(match, lt_match_extends(item, part));
  if (!(item->flags & LT_ITEM_ENCLOSES)) lt_match_warn_of_part(plan, item, part);
  return MATCHED;
}

LT_INLINE outcome match_storage(matcher *match, lt_item *item) {
  lt_entry *entry = lt_match_plainly(match->table, item->begin, item->size);
  // `present` asks about the table as it was before this construct.
  if (LT_UNLIKELY(!entry || (lt_match_must_be_present(match->table, item) && is_new(entry))))
    return match_irregular(match, item);

  return record_and_count(match->plan, entry, item);
}

static outcome match_query(matcher *match, lt_item *item) {
  lt_entry *entry = lt_sparse_find(match->table, item->begin, 0);
  if (!entry) entry = lt_table_seek(match->table, item->begin);
  if (!entry || (entry->base > item->begin && entry->begin - item->begin >= item->size))
    return (item->flags & LT_ITEM_OPENACC) && lt_match_must_be_present(match->table, item)
               ? fail(match, lt_match_not_present(item))
               : MATCHED;
  return record(match->plan, entry, &item->touch);
}

static outcome match_function(const matcher *match, lt_item *item) {
  lt_entry *entry = lt_table_seek(match->table, item->base);
  if (!entry || entry->kind != LT_ENTRY_FUNCTION || entry->begin != item->base) return MATCHED;
  return record(match->plan, entry, &item->touch);
}

static bool is_attached_to(const lt_table *table, const lt_item *item, const lt_entry *target) {
  uintptr_t value;
  memcpy(&value, (const void *)item->base, sizeof value);
  lt_btree_pair attached = lt_btree_find(&table->attachments, item->base);
  return attached.key && (uintptr_t)attached.value == value + (target ? target->offset : 0);
}

// As for a Fortran array that was deallocated while its descriptor stayed on the device.
static bool has_been_nullified(const lt_table *table, const lt_item *item) {
  return !item->begin && lt_btree_find(&table->attachments, item->base).value;
}

static bool calls_for_attachment(const lt_table *table, const lt_item *item,
                                 const lt_entry *pointer, const lt_entry *target) {
  // With no target, a new pointer still takes the host's value rather than stay undefined. A
  // closure's field comes with its closure, and may be no pointer at all.
  if (!target && !lt_match_attaches_old(table, false))
    return (item->flags & LT_ITEM_REFRESH) &&
           (is_new(pointer) ? !(item->flags & LT_ITEM_CAPTURE) : has_been_nullified(table, item));
  if (is_new(pointer) || (target && is_new(target))) return true;
  if ((item->flags & (LT_ITEM_ALWAYS | LT_ITEM_TALLIED)) || lt_match_attaches_old(table, true))
    return true;
  return ((item->flags & LT_ITEM_REFRESH) || !target) && !is_attached_to(table, item, target);
}

static lt_entry *find_pointer(matcher *match, const lt_item *item) {
  if (item->flags & LT_ITEM_PRIVATE) return NULL;
  lt_entry *entry = match->pointers;
  if (entry && lt_entry_holds(entry, item->base, item->size)) return entry;
  entry = lt_table_seek(match->table, item->base);
  if (entry && lt_entry_holds(entry, item->base, item->size))
    return entry->is_shared ? NULL : (match->pointers = entry);
  entry = lt_sparse_find(match->table, item->base, item->size);
  return entry && !entry->is_shared ? entry : NULL;
}

// The target is nearly always the item just before.
static outcome match_target(const matcher *match, lt_item *item) {
  const lt_item *before = item == match->plan->items.at ? item : item - 1;
  if (before->begin == item->begin && before->touch != LT_NO_TOUCH &&
      !(before->flags & LT_ITEM_ROLES) &&
      ((before->flags & (LT_ITEM_IMPLICIT | LT_ITEM_STRIDED)) != LT_ITEM_IMPLICIT ||
       match->plan->touches.at[before->touch].entry->is_sparse)) {
    item->target_touch = before->touch;
    return MATCHED;
  }
  lt_entry *target = lt_match_pointer(match->table, item->begin);
  return target ? record(match->plan, target, &item->target_touch) : MATCHED;
}

// A pointer that gets a touch here will be attached, or on exit detached.
static outcome match_attachment(matcher *match, lt_item *item) {
  lt_plan *plan = match->plan;
  item->target_touch = LT_NO_TOUCH;
  lt_entry *pointer = find_pointer(match, item);
  if (!pointer && !(item->flags & (LT_ITEM_PRIVATE | LT_ITEM_CAPTURE))) return MATCHED;
  if (LT_UNLIKELY(item->flags & LT_ITEM_TALLIED) && pointer && plan->kind == LT_CONSTRUCT_EXIT)
    return record(plan, pointer, &item->touch);
  if (match_target(match, item) == BUSY) return BUSY;
  if (!pointer) return MATCHED;
  if (lt_entry_state(pointer) & LT_STATE_BUSY) return BUSY;
  const lt_entry *target =
      item->target_touch == LT_NO_TOUCH ? NULL : plan->touches.at[item->target_touch].entry;
  if (!calls_for_attachment(match->table, item, pointer, target)) return MATCHED;
  plan->attaches = true;
  return record(plan, pointer, &item->touch);
}

static LT_NOINLINE outcome match_role(matcher *match, lt_item *item) {
  if (item->flags & LT_ITEM_ATTACH) return match_attachment(match, item);
  if (item->flags & LT_ITEM_QUERY) return match_query(match, item);
  if ((item->flags & LT_ITEM_LITERAL) && lt_match_may_be_function(match->table, item->size))
    return match_function(match, item);
  return MATCHED;
}

// `after_creating`, the items that have a touch keep it.
LT_INLINE outcome match_items(matcher *match, bool after_creating) {
  lt_plan *plan = match->plan;
  plan->attaches = false;
  match->pointers = NULL;
  LT_FOR_EACH(lt_item, item, plan->items) {
    if (after_creating && item->touch != LT_NO_TOUCH) continue;
    item->touch = LT_NO_TOUCH;
    outcome result =
        item->flags & LT_ITEM_ROLES ? match_role(match, item) : match_storage(match, item);
    if (LT_UNLIKELY(result != MATCHED)) return result;
  }
  return MATCHED;
}

static LT_COLD void count_further_items(const lt_plan *plan) {
  LT_FOR_EACH(const lt_touch, touch, plan->touches)
    if ((touch->flags & (LT_ITEM_TALLIED | LT_ITEM_HOLD)) == LT_ITEM_TALLIED && touch->entry &&
        touch->entry->kind == LT_ENTRY_COUNTED)
      atomic_fetch_add(&touch->entry->state, (lt_plan_tally(plan, touch) - 1) * LT_STATE_REFERENCE);
}

// Nothing can fail from here on, so this is the first change that others could see.
static void pin_and_count(const lt_table *table, lt_plan *plan) {
  uint32_t counted = plan->kind == LT_CONSTRUCT_EXIT ? 0 : LT_TOUCH_COUNTED;
  lt_sharing sharing = table->sharing;
  LT_FOR_EACH(lt_touch, touch, plan->touches) {
    lt_entry *entry = touch->entry;
    bool counts = touch->flags & counted, holds = counts && (touch->flags & LT_ITEM_HOLD);
    if (touch->flags & LT_TOUCH_CREATED) {
      assert(is_new(entry) && lt_write_is_locked(&table->lock));
      entry->holds = holds;
      if (lt_sharing_copies(sharing, touch->flags & LT_ITEM_CLOSE))
        touch->flags |= LT_TOUCH_OWN_STORAGE;
      else entry->is_shared = true;
      atomic_store_explicit(&entry->state,
                            LT_STATE_BUSY + LT_STATE_PIN + (holds ? 0 : LT_STATE_REFERENCE),
                            memory_order_relaxed);
    } else if (entry) {
      assert(!holds || lt_write_is_locked(&table->lock));
      lt_entry_pin(entry, counts && !holds);
      if (LT_UNLIKELY(holds)) entry->holds++;
    }
  }
  if (LT_UNLIKELY(plan->item_flags & LT_ITEM_TALLIED) && counted) count_further_items(plan);
}

static outcome acquire_present(matcher *match) {
  lt_read_lock(&match->table->lock);
  outcome result = lt_plan_reserve_touches(match->plan, match->table)
                       ? match_items(match, false)
                       : fail(match, lt_out_of_memory());
  if (result == MATCHED) pin_and_count(match->table, match->plan);
  lt_read_unlock(&match->table->lock);
  return result;
}

static outcome create_and_match(matcher *match, bool creates) {
  if (!lt_plan_reserve_touches(match->plan, match->table)) return fail(match, lt_out_of_memory());
  size_t unmatched = 1;
  if (creates) match->failure = lt_create_missing(match->table, match->plan, &unmatched);
  if (match->failure) return FAILED;
  return unmatched ? match_items(match, creates) : MATCHED;
}

static outcome acquire_exclusively(matcher *match, bool creates) {
  lt_write_lock(&match->table->lock);
  outcome result = create_and_match(match, creates);
  if (result == MATCHED) pin_and_count(match->table, match->plan);
  else lt_create_discard(match->table, match->plan);
  lt_write_unlock(&match->table->lock);
  return result;
}

lt_status lt_map_acquire(lt_table *table, lt_plan *plan) {
  if (plan->item_flags & LT_ITEM_PRIVATE) LT_TRY(lt_create_privates(plan));
  // A kernel that works on the host's own storage leaves nothing for the table to remember.
  bool creates = plan->kind == LT_CONSTRUCT_ENTER ||
                 (plan->kind == LT_CONSTRUCT_TARGET &&
                  lt_sharing_copies(table->sharing, plan->item_flags & LT_ITEM_CLOSE));
  matcher match = {table, plan, .may_be_absent = !creates};
  for (lt_backoff backoff = {0};; lt_backoff_wait(&backoff)) {
    bool needs_exclusive = plan->expects_missing || (plan->item_flags & LT_ITEM_HOLD);
    outcome result = needs_exclusive ? MISSING : acquire_present(&match);
    if (result == MISSING) {
      match.may_be_absent = true;
      result = acquire_exclusively(&match, creates);
      match.may_be_absent = !creates;
    }
    if (result != BUSY) return match.failure;
  }
}
