#include "abi/maps.h"

#include "abi/descriptor.h"
#include "abi/items.h"
#include "abi/mapper.h"
#include "abi/strided.h"
#include "base/source.h"

static void add_attachment(lt_plan *plan, lt_item item) {
  if (!lt_plan_is_entry(plan)) return;
  item.flags &= ~(uint32_t)LT_ITEM_RETURNED;
  item.size = LT_MAX(item.size, sizeof(void *));
  lt_plan_add(plan, item);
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

// When a struct with a mapper also has members named, flang gives that mapper to the pieces between
// them. The struct's own item has covered those, and the mapper would run off a piece's end.
static bool is_piece_with_parents_mapper(const lt_abi_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  size_t parent = lt_map_parent(type) - 1;
  return parent < index && !(type & (LT_MAP_POINTER_AND_OBJECT | LT_ITEM_RETURNED)) &&
         maps->mappers[parent] == maps->mappers[index] &&
         maps->bases[parent] == maps->bases[index] && maps->sizes[index] < maps->sizes[parent];
}

// The size of the Fortran descriptor whose data the item is, or 0. The two items before are then
// the descriptor, with or without its address field, and that field.
static size_t descriptor_size(const lt_abi_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  if (index < 2 || !(type & LT_MAP_POINTER_AND_OBJECT) || !lt_map_parent(type)) return 0;
  uintptr_t field = (uintptr_t)maps->begins[index - 1], rest = (uintptr_t)maps->begins[index - 2];
  size_t size = (size_t)maps->sizes[index - 2];
  if (maps->sizes[index - 1] != sizeof field || rest - field > sizeof field || !size) return 0;
  size += rest - field;
  return lt_descriptor_is_at(field, size) ? size : 0;
}

static void correct_described_data(const lt_abi_maps *maps, size_t index, size_t size,
                                   lt_item *data, lt_plan *plan) {
  uintptr_t descriptor = (uintptr_t)maps->begins[index - 1];
  data->base = descriptor; // use_device_addr has overwritten it by the region's end
  if (maps->names) data->name = maps->names[index - 2];
  if (!maps->mappers || !maps->mappers[index]) lt_descriptor_widen(descriptor, size, data);
  // Both modifiers are about the data: a dummy argument's descriptor is new in every call.
  for (size_t i = plan->items.count; i-- > 0 && plan->items.at[i].begin - descriptor < size;) {
    lt_item *part = &plan->items.at[i];
    if (part->flags & LT_ITEM_ROLES) break;
    part->flags &= ~(uint32_t)LT_ITEM_PRESENT;
    if ((part->flags & LT_ITEM_RETURNED) && part->size > sizeof descriptor) {
      part->flags |= LT_ITEM_TO | LT_ITEM_ALWAYS;
      plan->item_flags |= part->flags;
    }
  }
}

static bool is_returned_to_fortran(const lt_abi_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  return (type & LT_ITEM_RETURNED) && !lt_map_parent(type) && maps->names &&
         lt_source_is_fortran(maps->names[index]);
}

// flang writes use_device_ptr of a c_ptr as it does use_device_addr of a plain variable, with the
// variable's address. So the value there is looked up too, in case the address is not mapped.
static bool may_be_c_pointer(const lt_abi_maps *maps, size_t index) {
  return maps->types[index] == LT_ITEM_RETURNED && !maps->sizes[index] &&
         (uintptr_t)maps->begins[index] % sizeof(void *) == 0 &&
         is_returned_to_fortran(maps, index);
}

static void add_target_of_returned(const lt_abi_maps *maps, size_t index, lt_item item,
                                   lt_plan *plan) {
  if (may_be_c_pointer(maps, index)) {
    item.base = item.begin = lt_abi_read_pointer(item.begin);
    lt_plan_add(plan, item);
  } else if (lt_descriptor_is_at(item.begin, item.size)) {
    // For an assumed-shape array, the program takes the address from the device's descriptor.
    lt_plan_add(plan, (lt_item){.base = item.begin,
                                .begin = lt_abi_read_pointer(item.begin),
                                .size = sizeof(void *),
                                .flags = LT_ITEM_ATTACH | LT_ITEM_REFRESH});
  }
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
      (mapper && is_piece_with_parents_mapper(maps, index)))
    return LT_OK;
  size_t described_by = descriptor_size(maps, index);
  if (described_by) correct_described_data(maps, index, described_by, &item, plan);
  // Those that follow were promised one place each.
  LT_TRY(lt_abi_make_room(plan, LT_MOST_ITEMS_PER_MAP + maps->count - index));
  if (type & LT_MAP_STRIDED) {
    if (type & LT_MAP_POINTER_AND_OBJECT) item.base = lt_abi_read_pointer(item.base);
    return lt_abi_add_strided(maps, index, item, plan);
  }
  if (type & LT_ITEM_ATTACH) {
    add_attachment(plan, item);
  } else if ((type & LT_MAP_POINTER_AND_OBJECT) && (type & LT_ITEM_LITERAL)) {
    item.flags = LT_ITEM_ATTACH | LT_ITEM_CAPTURE | LT_ITEM_REFRESH;
    item.size = sizeof(void *);
    add_attachment(plan, item);
  } else if (mapper && item.size && !(item.flags & LT_ITEM_ROLES)) {
    LT_TRY(lt_abi_add_through_mapper(plan, item, type, mapper));
    return lt_abi_make_room(plan, maps->count - index);
  } else {
    if ((type & LT_ITEM_RETURNED) && !item.size) item.flags |= LT_ITEM_QUERY;
    if (type & LT_MAP_POINTER_AND_OBJECT)
      lt_abi_add_pointer_and_object(plan, item,
                                    lt_map_parent(type) || (item.flags & LT_ITEM_QUERY));
    else lt_plan_add(plan, item);
    if (lt_plan_is_entry(plan) && is_returned_to_fortran(maps, index))
      add_target_of_returned(maps, index, item, plan);
  }
  return LT_OK;
}

lt_status lt_abi_maps_read(const lt_abi_maps *maps, lt_plan *plan) {
  enum { SPECIAL = LT_MAP_POINTER_AND_OBJECT | LT_ITEM_RETURNED | LT_ITEM_ATTACH };
  LT_TRY(lt_abi_make_room(plan, maps->count));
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
    if (may_be_c_pointer(maps, index)) {
      item++;
      if (result == (uintptr_t)maps->begins[index] && item->base != item->begin)
        result = item->base;
    }
    maps->bases[index++] = (void *)result;
  }
}
