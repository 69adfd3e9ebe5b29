#include "base/backoff.h"
#include "map/create.h"
#include "map/map.h"
#include "map/match.h"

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
  lt_entry *enclosing; // the last struct or array of structs, whose members tend to follow
  lt_status failure;
} matcher;

static bool is_new(const lt_entry *entry) { return lt_entry_state(entry) & LT_STATE_NEW; }

static outcome fail(matcher *match, lt_status failure) {
  match->failure = failure;
  return FAILED;
}

static inline outcome record(lt_plan *plan, lt_entry *entry, uint32_t *touch) {
  if (LT_UNLIKELY(lt_entry_state(entry) & LT_STATE_BUSY)) return BUSY;
  *touch = lt_plan_touch(plan, entry);
  return MATCHED;
}

static inline outcome record_and_count(lt_plan *plan, lt_entry *entry, lt_item *item) {
  if (record(plan, entry, &item->touch) == BUSY) return BUSY;
  lt_touch *touch = &plan->touches.at[item->touch];
  touch->flags |= LT_TOUCH_COUNTED;
  touch->item_flags |= item->flags;
  return MATCHED;
}

// The item is not within an entry that it may use.
static __attribute__((noinline)) outcome match_irregular(matcher *match, lt_item *item) {
  lt_plan *plan = match->plan;
  bool is_exit = plan->kind == LT_CONSTRUCT_EXIT;
  bool must_be_present = (item->flags & LT_ITEM_PRESENT) && !match->table->shares_host_memory;
  if (!item->size) return must_be_present ? fail(match, lt_match_not_present(item)) : MATCHED;
  if (!lt_match_is_range(item->begin, item->size))
    return is_exit && !item->begin && !must_be_present ? MATCHED
                                                       : fail(match, lt_match_bad_range(item));
  lt_entry *part = lt_match_overlap(match->table, item->begin, item->size);
  if (!part) {
    if (must_be_present) return fail(match, lt_match_not_present(item));
    return match->may_be_absent ? MATCHED : MISSING;
  }
  if (lt_entry_state(part) & LT_STATE_BUSY) return BUSY;
  if ((item->flags & LT_ITEM_IMPLICIT) || part->is_shared)
    return record_and_count(plan, part, item);
  if (!is_exit || must_be_present) return fail(match, lt_match_extends(item, part));
  if (!(item->flags & LT_ITEM_ENCLOSES)) lt_match_warn_of_part(plan, item, part);
  return MATCHED;
}

static inline lt_entry *seek(const matcher *match, uintptr_t address) {
  lt_entry *enclosing = match->enclosing;
  if (enclosing && lt_entry_holds(enclosing, address, 1)) return enclosing;
  return lt_table_seek(match->table, address);
}

static inline outcome match_storage(matcher *match, lt_item *item) {
  lt_entry *entry = seek(match, item->begin);
  bool found = entry && (item->size ? lt_entry_holds(entry, item->begin, item->size)
                                    : entry->base <= item->begin);
  // `present` asks about the table as it was before this construct.
  if (LT_UNLIKELY(!found || ((item->flags & LT_ITEM_PRESENT) && is_new(entry) &&
                             !match->table->shares_host_memory)))
    return match_irregular(match, item);
  if (LT_UNLIKELY(item->flags & LT_ITEM_ENCLOSES)) match->enclosing = entry;
  return record_and_count(match->plan, entry, item);
}

static outcome match_query(const matcher *match, lt_item *item) {
  lt_entry *entry = lt_table_seek(match->table, item->begin);
  if (!entry || (entry->base > item->begin && entry->begin - item->begin >= item->size))
    return MATCHED;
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

// OpenMP attaches a pointer when the construct creates either the pointer or its target.
static bool calls_for_attachment(const lt_table *table, const lt_item *item,
                                 const lt_entry *pointer, const lt_entry *target) {
  // With no target, a new pointer still takes the host's value rather than stay undefined.
  if (!target && !table->shares_host_memory)
    return is_new(pointer) && (item->flags & LT_ITEM_REFRESH);
  if (is_new(pointer) || (item->flags & LT_ITEM_ALWAYS) || (target && is_new(target))) return true;
  return ((item->flags & LT_ITEM_REFRESH) || !target) && !is_attached_to(table, item, target);
}

// A pointer that gets a touch here will be attached.
static outcome match_attachment(const matcher *match, lt_item *item) {
  lt_plan *plan = match->plan;
  lt_entry *pointer = item->flags & LT_ITEM_PRIVATE ? NULL : seek(match, item->base);
  if (pointer && (pointer->is_shared || !lt_entry_holds(pointer, item->base, item->size)))
    pointer = NULL;
  bool is_private = item->flags & (LT_ITEM_PRIVATE | LT_ITEM_CAPTURE);
  if (!pointer && !is_private) return MATCHED;
  lt_entry *target = lt_match_pointer(match->table, item->begin);
  if (target && record(plan, target, &item->target_touch) == BUSY) return BUSY;
  if (!pointer) return MATCHED;
  if (lt_entry_state(pointer) & LT_STATE_BUSY) return BUSY;
  if (!calls_for_attachment(match->table, item, pointer, target)) return MATCHED;
  plan->attaches = true;
  return record(plan, pointer, &item->touch);
}

static __attribute__((noinline)) outcome match_role(const matcher *match, lt_item *item) {
  if (item->flags & LT_ITEM_ATTACH) return match_attachment(match, item);
  if (item->flags & LT_ITEM_QUERY) return match_query(match, item);
  if ((item->flags & LT_ITEM_POINTER) && match->table->function_count)
    return match_function(match, item);
  return MATCHED;
}

static outcome match_items(matcher *match) {
  lt_plan *plan = match->plan;
  size_t touches = plan->items.count << !!(plan->item_flags & LT_ITEM_ATTACH);
  if (!lt_plan_reserve_touches(plan, touches)) return fail(match, lt_out_of_memory());
  plan->attaches = false;
  match->enclosing = NULL;
  LT_FOR_EACH(lt_item, item, plan->items) {
    item->touch = item->target_touch = LT_NO_TOUCH;
    outcome result =
        item->flags & LT_ITEM_ROLES ? match_role(match, item) : match_storage(match, item);
    if (LT_UNLIKELY(result != MATCHED)) return result;
  }
  if (plan->created.count || (plan->item_flags & LT_ITEM_PRIVATE))
    match->failure = lt_create_list_needs(match->table, plan);
  return match->failure ? FAILED : MATCHED;
}

// Nothing can fail from here on, so this is the first change that others could see.
static void pin_and_count(lt_plan *plan) {
  bool is_entry = plan->kind != LT_CONSTRUCT_EXIT;
  LT_FOR_EACH(lt_touch, touch, plan->touches) {
    lt_entry *entry = touch->entry;
    bool counts = is_entry && (touch->flags & LT_TOUCH_COUNTED);
    bool holds = counts && (touch->item_flags & LT_ITEM_HOLD);
    uint64_t added = LT_STATE_PIN;
    if (counts && !holds && entry->kind == LT_ENTRY_COUNTED) added += LT_STATE_REFERENCE;
    if (touch->flags & LT_TOUCH_CREATED) {
      entry->holds = holds;
      atomic_store_explicit(&entry->state, added | LT_STATE_BUSY, memory_order_relaxed);
    } else {
      if (LT_UNLIKELY(holds)) entry->holds++;
      atomic_fetch_add_explicit(&entry->state, added, memory_order_acquire);
    }
  }
}

static outcome acquire_present(matcher *match) {
  lt_read_lock(&match->table->lock);
  outcome result = match_items(match);
  if (result == MATCHED) pin_and_count(match->plan);
  lt_read_unlock(&match->table->lock);
  return result;
}

static outcome acquire_exclusively(matcher *match, bool creates) {
  lt_write_lock(&match->table->lock);
  if (creates) match->failure = lt_create_missing(match->table, match->plan);
  outcome result = match->failure ? FAILED : match_items(match);
  if (result == MATCHED) pin_and_count(match->plan);
  else lt_create_discard(match->table, match->plan);
  lt_write_unlock(&match->table->lock);
  return result;
}

lt_status lt_map_acquire(lt_table *table, lt_plan *plan) {
  // A kernel that works on the host's own storage leaves nothing for the table to remember.
  bool creates = plan->kind == LT_CONSTRUCT_ENTER ||
                 (plan->kind == LT_CONSTRUCT_TARGET &&
                  (!table->shares_host_memory || (plan->item_flags & LT_ITEM_CLOSE)));
  matcher match = {table, plan, .may_be_absent = !creates};
  for (lt_backoff backoff = {0};; lt_backoff_wait(&backoff)) {
    outcome result = plan->item_flags & LT_ITEM_HOLD ? MISSING : acquire_present(&match);
    if (result == MISSING) {
      match.may_be_absent = true;
      result = acquire_exclusively(&match, creates);
      match.may_be_absent = !creates;
    }
    if (result != BUSY) return match.failure;
  }
}
