// One construct on its way through the mapping rules: its items, the entries that they touch,
// and the work that results. A thread reuses its plan, so steady use allocates nothing.
#ifndef LIGHTER_MAP_PLAN_H
#define LIGHTER_MAP_PLAN_H

#include "base/batch.h"
#include "map/item.h"
#include "map/table.h"

typedef enum {
  LT_CONSTRUCT_TARGET,
  LT_CONSTRUCT_ENTER,
  LT_CONSTRUCT_EXIT,
  LT_CONSTRUCT_UPDATE,
} lt_construct_kind;

enum {
  // Of the items that count.
  LT_TOUCH_ITEM_FLAGS = LT_ITEM_DELETE | LT_ITEM_CLOSE | LT_ITEM_HOLD | LT_ITEM_TALLIED,
  LT_TOUCH_COUNTED = 1 << 24,
  LT_TOUCH_CREATED = 1 << 25,
  LT_TOUCH_DROPPED = 1 << 26,     // its count has been lowered
  LT_TOUCH_DYING = 1 << 27,       // by this construct, to zero
  LT_TOUCH_LOST = 1 << 28,        // another construct removed it first
  LT_TOUCH_OWN_STORAGE = 1 << 29, // created, and not shared with the host
};

// What all the items of a construct together do to one entry.
typedef struct {
  lt_entry *entry; // pinned; null once let go
  uint32_t flags;
  union {
    uint32_t creator; // on entry, if it is created: the index of the first item that asked for it
    uint32_t dropped; // on exit: how far the count fell, in case that must be undone
  };
} lt_touch;

#define LT_GREATEST_ALIGNMENT (64 * LT_KIB)

// Device memory that the runtime must provide before a plan can go on.
typedef struct {
  size_t size, alignment;
} lt_need;

static inline lt_need lt_need_for(uintptr_t begin, size_t size, unsigned alignment_log) {
  size_t alignment = (size_t)1 << alignment_log;
  return (lt_need){(begin & (alignment - 1)) + size, alignment};
}

// From a host address to its copy, in a block that answers the need.
static inline uintptr_t lt_need_offset(lt_need need, lt_block block, uintptr_t host) {
  return block.address + (host & (need.alignment - 1)) - host;
}

// Whether the runtime must set the block and the offset of a touch's entry, and what it needs.
static inline bool lt_touch_has_need(const lt_touch *touch) {
  return touch->flags & LT_TOUCH_OWN_STORAGE;
}

static inline lt_need lt_entry_need(const lt_entry *entry) {
  return lt_need_for(entry->begin, entry->end - entry->begin, entry->alignment_log);
}

typedef struct {
  const lt_item *item;
  lt_need need;
  lt_block block; // set by the runtime
} lt_private;

typedef struct {
  uintptr_t pointer;
  lt_btree_pair before;
  uintptr_t count_before;
} lt_attachment_change;

typedef struct {
  uint32_t epoch, touch;
} lt_touch_slot;

typedef struct {
  size_t item; // its index
  lt_grid grid;
} lt_item_grid;

// An item's operations follow those of the item before. They end within `last_op`, after
// `last_size` bytes, since the next item's first copy may have been joined to that.
typedef struct {
  const lt_item *item;
  size_t last_op, last_size;
} lt_op_owner;

// Starts zeroed.
typedef struct {
  // The construct.
  lt_construct_kind kind;
  uint32_t item_flags; // of all items together
  const char *site;
  bool expects_missing; // a hint that some item is not present
  bool is_watched;      // so its operations name their items
  LT_VECTOR(lt_item) items;
  LT_VECTOR(lt_item_grid) grids; // in the order of their items

  // For the runtime.
  LT_VECTOR(lt_touch) touches;
  LT_VECTOR(lt_private) privates; // in the order of their items
  bool has_created;
  bool withholds_entries; // it never lets others use the entries that it makes
  bool is_filling;        // others cannot use the entries that it has made yet
  LT_VECTOR(lt_block) unused_blocks;
  LT_VECTOR(uintptr_t) parameters; // the first is spare
  lt_batch batch;
  LT_VECTOR(lt_op_owner) owners; // of the batch's operations, if it is watched

  // The planner's own.
  LT_VECTOR(lt_touch_slot) touch_index; // open addressing; a slot from another epoch is free
  uint32_t epoch;

  LT_VECTOR(lt_attachment_change) attachment_changes;
  bool attaches, removes;
} lt_plan;

// The most items in one construct, with its mappers expanded.
#define LT_MAX_ITEMS ((size_t)1 << 30)

static inline void lt_plan_reset_batch(lt_plan *plan) {
  lt_batch_reset(&plan->batch);
  plan->owners.count = 0;
}

static inline void lt_plan_begin(lt_plan *plan, lt_construct_kind kind) {
  plan->kind = kind;
  plan->item_flags = 0;
  plan->attaches = plan->removes = plan->is_filling = plan->has_created = plan->withholds_entries =
      plan->is_watched = false;
  plan->items.count = plan->grids.count = plan->privates.count = plan->unused_blocks.count = 0;
  plan->parameters.count = plan->touches.count = 0;
  plan->attachment_changes.count = 0;
  lt_plan_reset_batch(plan);
}

LT_COLD LT_MUST_USE lt_status lt_plan_add_owner(lt_plan *plan, const lt_item *item);

// What has been added to the batch since the last call serves this item, which may be null.
LT_INLINE LT_MUST_USE lt_status lt_plan_name_ops(lt_plan *plan, const lt_item *item) {
  return LT_UNLIKELY(plan->is_watched) ? lt_plan_add_owner(plan, item) : LT_OK;
}

// Adds an operation that serves no item.
LT_INLINE LT_MUST_USE lt_status lt_plan_add_step(lt_plan *plan, lt_op_kind kind) {
  LT_TRY(lt_batch_add(&plan->batch, (lt_op){.kind = kind}));
  return lt_plan_name_ops(plan, NULL);
}

static inline bool lt_plan_is_entry(const lt_plan *plan) {
  return plan->kind == LT_CONSTRUCT_TARGET || plan->kind == LT_CONSTRUCT_ENTER;
}

// The caller has reserved room in `items`.
LT_INLINE void lt_plan_add(lt_plan *plan, lt_item item) {
  lt_item *added = &LT_VECTOR_NEXT(plan->items);
  // Field by field: a wide copy of fields that were just written would stall the processor.
  added->base = item.base;
  added->begin = item.begin;
  added->size = item.size;
  added->name = item.name;
  added->flags = item.flags;
  plan->item_flags |= item.flags;
}

// Adds an item with the grid's bytes in place of its own range. `items` has room.
LT_MUST_USE lt_status lt_plan_add_grid(lt_plan *plan, lt_item item, const lt_grid *grid);

// The bytes of one of the plan's items, strided or not.
void lt_plan_grid(const lt_plan *plan, const lt_item *item, lt_grid *grid);

// Frees the storage, and leaves the plan ready for use.
void lt_plan_destroy(lt_plan *plan);

// The device address that stands for an item's base. Valid from lt_map_plan_entry to lt_map_finish.
static inline uintptr_t lt_plan_translate(const lt_plan *plan, const lt_item *item) {
  if (item->touch != LT_NO_TOUCH) return item->base + plan->touches.at[item->touch].entry->offset;
  return item->flags & LT_ITEM_NULL_IF_ABSENT ? item->base - item->begin : item->base;
}

// How many references a TALLIED touch stands for.
LT_COLD uint32_t lt_plan_tally(const lt_plan *plan, const lt_touch *touch);

LT_COLD LT_MUST_USE bool lt_plan_resize_index(lt_plan *plan, size_t count);

// Forgets all touches, and makes room for as many as the items can have in this table.
static inline LT_MUST_USE bool lt_plan_reserve_touches(lt_plan *plan, const lt_table *table) {
  size_t count = plan->items.count << !!(plan->item_flags & LT_ITEM_ATTACH);
  size_t indexed = LT_MIN(count, table->entry_slab.live);
  plan->touches.count = plan->unused_blocks.count = 0;
  bool index_serves = plan->touch_index.count > 2 * indexed && plan->epoch != UINT32_MAX;
  if (!index_serves && !lt_plan_resize_index(plan, indexed)) return false;
  plan->epoch++;
  // With room for every block set aside now, letting go of entries cannot fail.
  return LT_VECTOR_RESERVE(plan->touches, count) && LT_VECTOR_RESERVE(plan->unused_blocks, count);
}

// The index of the touch of an entry that is not new. It is added on first sight.
LT_INLINE uint32_t lt_plan_touch(lt_plan *plan, lt_entry *entry) {
  size_t mask = plan->touch_index.count - 1;
  // Entries made together are neighbours, and so are their slots.
  size_t line = (uintptr_t)entry / sizeof *entry, at = line + (line >> 8) * 0x9e3779b1U;
  for (;; at++) {
    lt_touch_slot *slot = &plan->touch_index.at[at & mask];
    if (slot->epoch != plan->epoch) {
      *slot = (lt_touch_slot){plan->epoch, (uint32_t)plan->touches.count};
      LT_VECTOR_NEXT(plan->touches) = (lt_touch){.entry = entry};
      return slot->touch;
    }
    if (plan->touches.at[slot->touch].entry == entry) return slot->touch;
  }
}

#endif
