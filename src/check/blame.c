#include "check/blame.h"

#include "check/host_memory.h"
#include "check/names.h"
#include "check/shadow.h"
#include "check/trial.h"

#define MOST_SCANNED (8 * LT_MIB)
#define FARTHEST_BELOW (64 * LT_GIB)
#define FARTHEST_ABOVE (4 * LT_KIB)
enum { MOST_VISITED_BLOCKS = 10000 };

typedef struct {
  const lt_checked_device *device;
  uintptr_t address;
  lt_range object; // the host's that holds it, if known
  size_t scanned;
  uint64_t best_rank;
  lt_blame best;
} search;

// Lower is likelier: a pointer into the same object, then the nearest below, then one just above.
static uint64_t rank(const search *wanted, uintptr_t pointer) {
  uint64_t distance = pointer <= wanted->address ? wanted->address - pointer
                                                 : FARTHEST_BELOW + (pointer - wanted->address);
  if (lt_range_holds(wanted->object, pointer, 1)) return distance;
  // A program with 1-based arrays keeps a pointer just outside its object.
  uint64_t farthest =
      wanted->object.size ? wanted->object.size + FARTHEST_ABOVE : FARTHEST_BELOW + FARTHEST_ABOVE;
  bool is_far_from_null = pointer < LT_PAGE && wanted->address >= 16 * LT_PAGE;
  return distance < farthest && !is_far_from_null ? 4 * FARTHEST_BELOW + distance : UINT64_MAX;
}

static void consider(search *wanted, lt_blame candidate) {
  uint64_t its_rank = rank(wanted, candidate.pointer);
  if (its_rank >= wanted->best_rank) return;
  wanted->best_rank = its_rank;
  wanted->best = candidate;
}

// A global's bytes are the worker's own, but what it holds of the host's came from the original.
static void scan(search *wanted, const lt_check_block *block) {
  size_t size = block->end - block->begin;
  const unsigned char *bytes = block->kind == LT_BLOCK_GLOBAL
                                   ? block->shadow->shadow
                                   : lt_check_window(wanted->device, block->begin);
  uintptr_t pointer;
  if (!bytes || block->is_freed) return;
  // Data is full of zeros, so a null address only points at a variable that is one pointer.
  if (wanted->address < 16 * LT_PAGE && (size != sizeof pointer || block->kind != LT_BLOCK_GLOBAL))
    return;
  for (size_t at = -block->begin % sizeof pointer;
       at + sizeof pointer <= size && wanted->scanned < MOST_SCANNED; at += sizeof pointer) {
    memcpy(&pointer, bytes + at, sizeof pointer);
    wanted->scanned += sizeof pointer;
    consider(wanted, (lt_blame){block->name, pointer, false, block, at});
  }
}

// Small blocks first, as structs are, lest a large array use up the search.
static void scan_all(search *wanted, const lt_check_launch *launch, size_t least, size_t most) {
  for (size_t i = 0; i < lt_launch_item_count(launch); i++) {
    const lt_check_block *block = lt_launch_item_block(launch, i);
    if (block && block->end - block->begin - least < most - least) scan(wanted, block);
  }
  LT_FOR_EACH(const uintptr_t, address, launch->touched) {
    const lt_check_block *block = lt_check_block_at(launch->device, *address);
    if (block && block->end - block->begin - least < most - least) scan(wanted, block);
  }
}

lt_blame lt_blame_for(const lt_check_launch *launch, uintptr_t address) {
  search wanted = {launch->device, address, lt_host_object_at(address), 0, UINT64_MAX, {0}};
  for (size_t i = 0; i < lt_launch_item_count(launch); i++) {
    const lt_item *item = &launch->plan->items.at[i];
    bool is_literal = item->flags & LT_ITEM_LITERAL;
    if ((item->flags & LT_ITEM_PARAMETER) && !(item->flags & LT_ITEM_PRIVATE) &&
        item->touch == LT_NO_TOUCH && (!is_literal || item->base >= 16 * LT_PAGE))
      consider(&wanted, (lt_blame){item->name, item->base, is_literal, NULL, 0});
  }
  scan_all(&wanted, launch, 0, LT_PAGE);
  LT_FOR_EACH(lt_check_block *, global, launch->device->globals) scan(&wanted, *global);
  scan_all(&wanted, launch, LT_PAGE, SIZE_MAX);
  return wanted.best;
}

// The host uses its addresses again for other variables, so the name must be the same too.
const lt_check_block *lt_blame_earlier_copy(const lt_check_launch *launch, lt_blame blame) {
  lt_label variable = lt_source_variable(blame.name);
  lt_btree_pair next = {launch->device->memory->spare.address, NULL};
  for (int visited = 0; *variable.text && !blame.is_literal && visited < MOST_VISITED_BLOCKS &&
                        (next = lt_btree_above(&launch->device->blocks, next.key)).key;
       visited++) {
    const lt_check_block *block = next.value;
    // What one target construct mapped for itself was never meant to stay.
    if (block->is_freed && block->kind == LT_BLOCK_MAPPED && !block->is_passing &&
        blame.pointer - block->host < block->end - block->begin &&
        strcmp(lt_source_variable(block->name).text, variable.text) == 0)
      return block;
  }
  return NULL;
}

const lt_check_block *lt_blame_present_copy(const lt_check_launch *launch, lt_blame blame) {
  for (lt_btree_pair next = {0}; (next = lt_btree_above(&launch->device->blocks, next.key)).key;) {
    const lt_check_block *block = next.value;
    if (!block->is_freed && block->host && blame.pointer - block->host < block->end - block->begin)
      return block;
  }
  return NULL;
}
