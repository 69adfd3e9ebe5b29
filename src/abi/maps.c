#include "abi/maps.h"

#include "abi/flang.h"
#include "abi/items.h"
#include "abi/mapper.h"
#include "abi/strided.h"

enum { MOST_PARAMETERS = 65536 };

static void add_attachment(lt_plan *plan, lt_item item) {
  if (!lt_plan_is_entry(plan)) return;
  item.flags &= ~(uint32_t)LT_ITEM_RETURNED;
  item.size = LT_MAX(item.size, sizeof(void *));
  lt_plan_add(plan, item);
}

// A field of a lambda's closure, and what it refers to. For `this`, clang names the field twice.
// It does so for a copy of `*this` too, which may be smaller than a pointer.
static void add_capture(const lt_abi_maps *maps, size_t index, lt_item item, lt_plan *plan) {
  size_t closure = lt_map_parent(maps->types[index]) - 1;
  item.flags = LT_ITEM_ATTACH | LT_ITEM_CAPTURE | LT_ITEM_REFRESH;
  item.size = sizeof(void *);
  if (item.begin == item.base) {
    if (closure < index && !lt_fits(item.base - (uintptr_t)maps->begins[closure], item.size,
                                    (size_t)maps->sizes[closure]))
      return;
    item.begin = lt_abi_read_pointer(item.base);
  }
  add_attachment(plan, item);
}

static inline void read_item(const lt_abi_maps *maps, size_t index, lt_item *item) {
  item->base = (uintptr_t)maps->bases[index];
  item->begin = (uintptr_t)maps->begins[index];
  item->size = (size_t)maps->sizes[index];
  item->name = maps->names ? maps->names[index] : NULL;
  item->flags = lt_abi_flags_of(maps->types[index]);
}

// For what a member of a link variable points at, clang 22 keeps the older encoding's bit by
// mistake, although the base is the pointer's value and an attachment follows.
static int64_t corrected_type(const lt_abi_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  bool is_attached_next =
      (type & LT_MAP_POINTER_AND_OBJECT) && index + 1 < maps->count &&
      (maps->types[index + 1] & LT_ITEM_ATTACH) &&
      lt_abi_read_pointer((uintptr_t)maps->bases[index + 1]) == (uintptr_t)maps->bases[index] &&
      maps->begins[index + 1] == maps->begins[index];
  return is_attached_next ? type & ~(int64_t)LT_MAP_POINTER_AND_OBJECT : type;
}

static LT_NOINLINE lt_status add_special(const lt_abi_maps *maps, size_t index, lt_plan *plan) {
  int64_t type = corrected_type(maps, index);
  lt_mapper *mapper = maps->mappers ? maps->mappers[index] : NULL;
  lt_item item = {0};
  read_item(maps, index, &item);
  // A struct's own item comes just before its first member.
  if (lt_map_parent(type) == index && index && plan->items.count) {
    lt_item *parent = &plan->items.at[plan->items.count - 1];
    if (parent->begin == (uintptr_t)maps->begins[index - 1]) parent->flags |= LT_ITEM_ENCLOSES;
  }
  if (lt_abi_is_empty_member(type, item.size) ||
      (mapper && lt_flang_is_piece_with_parents_mapper(maps, index)))
    return LT_OK;
  lt_flang_correct_described_data(maps, index, &item, plan);
  // Those that follow were promised one place each.
  LT_TRY(lt_abi_make_room(plan, LT_MOST_ITEMS_PER_MAP + maps->count - index));
  if (type & LT_MAP_STRIDED) {
    if (type & LT_MAP_POINTER_AND_OBJECT) item.base = lt_abi_read_pointer(item.base);
    return lt_abi_add_strided(maps, index, item, plan);
  }
  if (type & LT_ITEM_ATTACH) {
    add_attachment(plan, item);
  } else if ((type & LT_MAP_POINTER_AND_OBJECT) && (type & LT_ITEM_LITERAL)) {
    add_capture(maps, index, item, plan);
  } else if (mapper && item.size && !(item.flags & LT_ITEM_ROLES)) {
    LT_TRY(lt_abi_add_through_mapper(plan, item, type, mapper));
    return lt_abi_make_room(plan, maps->count - index);
  } else {
    if ((type & LT_ITEM_RETURNED) && !item.size) item.flags |= LT_ITEM_QUERY;
    if (type & LT_MAP_POINTER_AND_OBJECT)
      lt_abi_add_pointer_and_object(plan, item,
                                    lt_map_parent(type) || (item.flags & LT_ITEM_QUERY));
    else lt_plan_add(plan, item);
    if (lt_plan_is_entry(plan)) lt_flang_add_target_of_returned(maps, index, item, plan);
  }
  return LT_OK;
}

// They all go on the stack of the thread that launches.
static LT_COLD lt_status count_parameters(const lt_abi_maps *maps) {
  size_t count = 0;
  for (size_t i = 0; i < maps->count; i++) count += (maps->types[i] & LT_ITEM_PARAMETER) != 0;
  if (count <= MOST_PARAMETERS) return LT_OK;
  return lt_fail("the kernel has %zu arguments, and the limit is %d", count, MOST_PARAMETERS);
}

lt_status lt_abi_maps_read(const lt_abi_maps *maps, lt_plan *plan) {
  enum { SPECIAL = LT_MAP_POINTER_AND_OBJECT | LT_ITEM_RETURNED | LT_ITEM_ATTACH };
  LT_TRY(lt_abi_make_room(plan, maps->count));
  if (LT_UNLIKELY(maps->count > MOST_PARAMETERS)) LT_TRY(count_parameters(maps));
  // Local copies, which the stores to items cannot be taken to change.
  const lt_abi_maps given = *maps;
  lt_item *next = plan->items.at;
  uint32_t all_flags = 0;
  for (size_t i = 0; i < given.count; i++) {
    int64_t type = given.types[i];
    if (LT_UNLIKELY((type & ~(int64_t)(0xffff & ~SPECIAL)) ||
                    (given.mappers && given.mappers[i]))) {
      plan->items.count = (size_t)(next - plan->items.at);
      LT_TRY(add_special(maps, i, plan));
      next = plan->items.at + plan->items.count;
      continue;
    }
    read_item(&given, i, next++);
    all_flags |= (uint32_t)type;
  }
  if (given.count) plan->items.count = (size_t)(next - plan->items.at);
  plan->item_flags |= all_flags;
  return LT_OK;
}

void lt_abi_maps_return(const lt_abi_maps *maps, const lt_plan *plan) {
  size_t index = 0;
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if (!(item->flags & LT_ITEM_RETURNED)) continue;
    while (!(maps->types[index] & LT_ITEM_RETURNED) || (maps->types[index] & LT_ITEM_ATTACH))
      index++;
    uintptr_t result = item->base;
    if (lt_flang_may_be_c_pointer(maps, index)) {
      item++;
      if (result == (uintptr_t)maps->begins[index] && item->base != item->begin)
        result = item->base;
    }
    maps->bases[index++] = (void *)result;
  }
}
