#include "front/llvm/flang.h"

#include "base/source.h"
#include "front/llvm/descriptor.h"
#include "front/llvm/items.h"

bool lt_flang_is_piece_with_parents_mapper(const lt_llvm_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  size_t parent = lt_map_parent(type) - 1;
  return parent < index && !(type & (LT_MAP_POINTER_AND_OBJECT | LT_ITEM_RETURNED)) &&
         maps->mappers[parent] == maps->mappers[index] &&
         maps->bases[parent] == maps->bases[index] && maps->sizes[index] < maps->sizes[parent];
}

// The size of the Fortran descriptor whose data the item is, or 0. The two items before are then
// the descriptor, with or without its address field, and that field.
static size_t descriptor_size(const lt_llvm_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  if (index < 2 || !(type & LT_MAP_POINTER_AND_OBJECT) || !lt_map_parent(type)) return 0;
  uintptr_t field = (uintptr_t)maps->begins[index - 1], rest = (uintptr_t)maps->begins[index - 2];
  size_t size = (size_t)maps->sizes[index - 2];
  if (maps->sizes[index - 1] != sizeof field || rest - field > sizeof field || !size) return 0;
  size += rest - field;
  return lt_descriptor_is_at(field, size) ? size : 0;
}

bool lt_flang_correct_described_data(const lt_llvm_maps *maps, size_t index, lt_item *data,
                                     lt_plan *plan) {
  size_t size = descriptor_size(maps, index);
  if (!size) return false;
  uintptr_t descriptor = (uintptr_t)maps->begins[index - 1];
  data->base = descriptor; // use_device_addr has overwritten it by the region's end
  if (maps->names) data->name = maps->names[index - 2];
  // Both modifiers are about the data: a dummy argument's descriptor is new in every call.
  for (size_t i = plan->items.count; i-- > 0 && plan->items.at[i].begin - descriptor < size;) {
    lt_item *part = &plan->items.at[i];
    if (part->flags & LT_ITEM_ROLES) break;
    part->flags &= ~(uint32_t)LT_ITEM_PRESENT;
    // The device's bounds may be those of an earlier target.
    if (plan->kind == LT_CONSTRUCT_UPDATE) part->flags &= ~(uint32_t)LT_ITEM_FROM;
    if (part->size <= size) part->flags |= LT_ITEM_DESCRIBES;
    if ((part->flags & LT_ITEM_RETURNED) && part->size > sizeof descriptor) {
      part->flags |= LT_ITEM_TO | LT_ITEM_ALWAYS;
      plan->item_flags |= part->flags;
    }
  }
  return true;
}

static bool is_returned_to_fortran(const lt_llvm_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  return (type & LT_ITEM_RETURNED) && !lt_map_parent(type) && maps->names &&
         lt_source_is_fortran(maps->names[index]);
}

bool lt_flang_may_be_c_pointer(const lt_llvm_maps *maps, size_t index) {
  return maps->types[index] == LT_ITEM_RETURNED && !maps->sizes[index] &&
         (uintptr_t)maps->begins[index] % sizeof(void *) == 0 &&
         is_returned_to_fortran(maps, index);
}

void lt_flang_add_target_of_returned(const lt_llvm_maps *maps, size_t index, lt_item item,
                                     lt_plan *plan) {
  if (!is_returned_to_fortran(maps, index)) return;
  if (lt_flang_may_be_c_pointer(maps, index)) {
    item.base = item.begin = lt_llvm_read_pointer(item.begin);
    lt_plan_add(plan, item);
  } else if (lt_descriptor_is_at(item.begin, item.size)) {
    // For an assumed-shape array, the program takes the address from the device's descriptor.
    lt_plan_add(plan, (lt_item){.base = item.begin,
                                .begin = lt_llvm_read_pointer(item.begin),
                                .size = sizeof(void *),
                                .flags = LT_ITEM_ATTACH | LT_ITEM_REFRESH});
  }
}

lt_range lt_flang_returned_descriptor(const lt_llvm_maps *maps, size_t index, size_t *first) {
  lt_range own = {(uintptr_t)maps->begins[index], (size_t)maps->sizes[index]};
  *first = index;
  if (is_returned_to_fortran(maps, index))
    return lt_descriptor_is_at(own.address, own.size) ? own : (lt_range){0};
  // Beside a map clause, only the bounds are marked.
  size_t size = descriptor_size(maps, index);
  if (size && !((maps->types[index] | maps->types[index - 2]) & LT_ITEM_RETURNED)) size = 0;
  *first = lt_map_parent(maps->types[index]);
  if (!size || *first > index || maps->begins[*first - 1] != maps->begins[index - 1])
    return (lt_range){0};
  return (lt_range){(uintptr_t)maps->begins[index - 1], size};
}
