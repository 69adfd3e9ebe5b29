#include "observe/profile/unused.h"

enum { MOST_WAITING = 65536 };

typedef struct {
  _Alignas(LT_CACHE_LINE) uintptr_t begin;
  uint32_t subject, event;
  uint64_t serial;
  lt_profile_tally tally;
  lt_waste repeat;
} waiting_copy;

static struct {
  lt_btree *by_end[LT_PROFILE_MOST_DEVICES];
  lt_slab copies;
} waiting;

void lt_unused_forget(void) { memset(&waiting, 0, sizeof waiting); }

// With LT_WASTE_COUNT, those that the range merely touches go too, and none is counted.
static void settle(int device, lt_range range, lt_waste waste) {
  if (!waiting.copies.live) return;
  lt_btree *tree = waiting.by_end[device];
  uintptr_t end = range.address + range.size;
  for (lt_btree_pair next = {range.address, NULL};
       tree && (next = lt_btree_above(tree, next.key)).key;) {
    waiting_copy *copy = next.value;
    if (copy->begin >= end) return;
    bool is_within = copy->begin >= range.address && next.key <= end;
    if (!is_within && waste != LT_WASTE_COUNT) continue;
    if (waste != LT_WASTE_COUNT) {
      lt_store_waste(copy->subject, waste, copy->serial, copy->tally);
      lt_store_mark_event(copy->event, waste);
      if (copy->repeat != LT_WASTE_COUNT)
        lt_store_overlap(copy->subject, copy->repeat, copy->serial, copy->tally);
    }
    lt_btree_remove(tree, next.key);
    lt_slab_give(&waiting.copies, copy, sizeof *copy);
  }
}

void lt_unused_lose(int device, lt_range range, lt_waste waste) { settle(device, range, waste); }
void lt_unused_use(int device, lt_range range) { settle(device, range, LT_WASTE_COUNT); }

void lt_unused_note_copy(const lt_counted *copy, lt_waste repeat) {
  const lt_operation *operation = copy->operation;
  lt_btree **tree = &waiting.by_end[copy->device];
  uintptr_t end = operation->device +
                  lt_rows_span(operation->size, operation->rows.count, operation->rows.to_pitch);
  if (!*tree) *tree = calloc(1, sizeof **tree);
  if (!*tree || lt_btree_find(*tree, end).key) return;
  waiting_copy *added =
      waiting.copies.live < MOST_WAITING ? lt_slab_take(&waiting.copies, sizeof *added) : NULL;
  if (added && lt_btree_put(*tree, end, added)) {
    *added = (waiting_copy){operation->device, copy->subject,          copy->event,
                            copy->serial,      lt_counted_tally(copy), repeat};
    return;
  }
  if (added) lt_slab_give(&waiting.copies, added, sizeof *added);
  lt_recorded->forgotten_ranges++;
}
