// Adding items to a plan, for a construct's own maps and for a mapper's components alike.
#ifndef LIGHTER_FRONT_LLVM_ITEMS_H
#define LIGHTER_FRONT_LLVM_ITEMS_H

#include "front/llvm/maps.h"

#include <string.h>

enum { LT_MOST_ITEMS_PER_MAP = 3 }; // the pointer, its target and their attachment

static inline uint32_t lt_llvm_flags_of(int64_t type) {
  return (uint32_t)type & 0xffff & ~(uint32_t)LT_MAP_POINTER_AND_OBJECT;
}

// flang lists the gaps between a struct's members, empty ones too. One at the struct's end has the
// next variable's address, and must not change that variable's count.
static inline bool lt_llvm_is_empty_member(int64_t type, size_t size) {
  enum {
    HAS_A_USE = LT_MAP_POINTER_AND_OBJECT | LT_ITEM_PARAMETER | LT_ITEM_RETURNED | LT_ITEM_PRIVATE |
                LT_ITEM_LITERAL | LT_ITEM_ATTACH
  };
  return !size && lt_map_parent(type) && !(type & HAS_A_USE);
}

static inline lt_status lt_llvm_make_room(lt_plan *plan, size_t count) {
  if (plan->items.count + count > LT_MAX_ITEMS)
    return lt_fail("the construct has more than %zu map items", LT_MAX_ITEMS);
  return LT_VECTOR_RESERVE(plan->items, count) ? LT_OK : lt_out_of_memory();
}

static inline uintptr_t lt_llvm_read_pointer(uintptr_t address) {
  uintptr_t value = 0;
  if (address) memcpy(&value, (const void *)address, sizeof value);
  return value;
}

LT_INLINE void lt_llvm_add_attachment(lt_plan *plan, uintptr_t pointer, uintptr_t target) {
  if (lt_plan_is_entry(plan))
    lt_plan_add(plan, (lt_item){.base = pointer,
                                .begin = target,
                                .size = sizeof pointer,
                                .flags = LT_ITEM_ATTACH | LT_ITEM_REFRESH});
}

// The older encoding names the pointer and its target in one item, whose base is the pointer.
LT_INLINE void lt_llvm_add_pointer_and_object(lt_plan *plan, lt_item item, bool pointer_is_mapped) {
  uintptr_t pointer = item.base;
  if (!pointer_is_mapped)
    lt_plan_add(plan, (lt_item){.base = pointer,
                                .begin = pointer,
                                .size = sizeof pointer,
                                .name = item.name,
                                .flags = item.flags & LT_ITEM_HOLD});
  item.base = lt_llvm_read_pointer(pointer);
  lt_plan_add(plan, item);
  lt_llvm_add_attachment(plan, pointer, item.begin);
}

// Adds the grid's bytes in the item's place. If its base is a pointer, that is mapped already.
static inline LT_MUST_USE lt_status lt_llvm_add_grid(lt_plan *plan, lt_item item,
                                                     const lt_grid *grid, bool has_pointer) {
  uintptr_t pointer = item.base;
  if (has_pointer) item.base = lt_llvm_read_pointer(pointer);
  // With a negative stride, the array's first element is not its lowest.
  if (!(item.flags & (LT_ITEM_PARAMETER | LT_ITEM_RETURNED)))
    item.base = LT_MIN(item.base, grid->first);
  LT_TRY(lt_plan_add_grid(plan, item, grid));
  if (has_pointer) lt_llvm_add_attachment(plan, pointer, grid->first);
  return LT_OK;
}

#endif
