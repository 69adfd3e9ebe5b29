#include "check/alignment.h"

#include "base/source.h"
#include "check/host_memory.h"

// Bytes may be a pool that the kernel cuts into other types.
enum { LEAST_ELEMENT = 4 };

static const lt_entry *entry_to_allocate(const lt_plan *plan, const lt_item *item) {
  if ((item->flags & LT_ITEM_ROLES) || item->touch == LT_NO_TOUCH) return NULL;
  const lt_touch *touch = &plan->touches.at[item->touch];
  return lt_touch_has_need(touch) && !touch->entry->block.owner ? touch->entry : NULL;
}

static bool is_plain_section(const lt_item *item) {
  lt_label variable = lt_source_variable(item->name);
  return *variable.text && !strpbrk(variable.text, ".>%*[") &&
         strcmp(variable.text, lt_source_expression(item->name).text) != 0;
}

// Compiled code knows how a declared array or a struct is aligned, and relies on it. Of what a
// pointer leads to it knows only the type, unless the program asked its allocator for more.
size_t lt_alignment_for(const lt_plan *plan, lt_need need, size_t *cursor) {
  const lt_entry *entry = NULL;
  while (*cursor < plan->items.count &&
         !(entry = entry_to_allocate(plan, &plan->items.at[*cursor])))
    ++*cursor;
  if (!entry || !lt_host_heap) return need.alignment;
  const lt_item *item = &plan->items.at[*cursor];
  lt_need its = lt_entry_need(entry);
  size_t size = entry->end - entry->begin;
  size_t of_type = lt_alignment_of(entry->begin | size, need.alignment);
  if (its.size != need.size || its.alignment != need.alignment || item->size != size ||
      of_type < LEAST_ELEMENT || of_type == need.alignment)
    return need.alignment;
  lt_heap_block heap = lt_host_heap->find(entry->begin);
  if (!heap.bytes.size || (heap.bytes.size != size && !is_plain_section(item)))
    return need.alignment;
  return LT_MIN(LT_MAX(of_type, heap.alignment), need.alignment);
}
