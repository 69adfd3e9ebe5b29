#include "front/llvm/fortran_component.h"

#include "base/source.h"
#include "front/llvm/descriptor.h"

#include <string.h>

enum { DIRECTIONS = LT_ITEM_TO | LT_ITEM_FROM, MOST_PIECES = 3 };

// The two items before such data are its descriptor, which has the name, and its address field.
static bool is_behind_pointer(const lt_llvm_maps *maps, size_t index) {
  return index >= 2 && index < maps->count && (maps->types[index] & LT_MAP_POINTER_AND_OBJECT) &&
         lt_map_parent(maps->types[index]) - 1 < index;
}

static const char *name_of(const lt_llvm_maps *maps, size_t index) {
  return maps->names[is_behind_pointer(maps, index) ? index - 2 : index];
}

static bool is_component(const lt_llvm_maps *maps, size_t index) {
  size_t length;
  const char *name = name_of(maps, index), *text = lt_source_expression_in(name, &length);
  return lt_source_is_fortran(name) && memchr(text, '%', length);
}

// Reads the descriptor of a component's data. False for other items.
static bool read_component(const lt_llvm_maps *maps, size_t index, lt_array *array) {
  if (!is_behind_pointer(maps, index) || !is_component(maps, index)) return false;
  uintptr_t field = (uintptr_t)maps->begins[index - 1], rest = (uintptr_t)maps->begins[index - 2];
  if (rest - field > sizeof field ||
      !lt_descriptor_is_at(field, (size_t)maps->sizes[index - 2] + (rest - field)))
    return false;
  lt_descriptor_read(field, array);
  return true;
}

// A component with a descriptor of its own is a pointer or an allocatable.
static bool is_across_elements(const lt_llvm_maps *maps, size_t index, lt_array *array) {
  return read_component(maps, index, array) && !array->is_pointer_or_allocatable;
}

bool lt_component_is_temporary(const lt_llvm_maps *maps, size_t index) {
  lt_array array;
  if (!lt_map_parent(maps->types[index])) return false;
  for (size_t data = index + 1; data <= index + MOST_PIECES; data++)
    if (is_behind_pointer(maps, data))
      return !is_behind_pointer(maps, index) &&
             (uintptr_t)maps->begins[index] - (uintptr_t)maps->begins[data - 1] <= sizeof(void *) &&
             is_across_elements(maps, data, &array);
  return false;
}

// The user wrote no such item, so it has no name.
static bool may_lead_to_component(const lt_llvm_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  size_t length;
  if (!lt_map_parent(type) || !(type & DIRECTIONS) || (type & LT_ITEM_IMPLICIT) ||
      (is_behind_pointer(maps, index + 1) && !is_behind_pointer(maps, index)))
    return false;
  lt_source_expression_in(name_of(maps, index), &length);
  return !length;
}

// The next component after `after` that lies in the range and has the same parent, or 0.
static size_t find_component(const lt_llvm_maps *maps, size_t after, lt_range range) {
  for (size_t i = after + 1; i < maps->count; i++)
    if (lt_map_parent(maps->types[i]) == lt_map_parent(maps->types[after]) &&
        (uintptr_t)maps->begins[i] - range.address < range.size && is_component(maps, i))
      return i;
  return 0;
}

bool lt_component_may_be_extra(const lt_llvm_maps *maps, size_t index) {
  lt_array array;
  return is_across_elements(maps, index, &array) ||
         (may_lead_to_component(maps, index) &&
          find_component(maps, index, (lt_range){0, SIZE_MAX}));
}

static lt_status correct_way_to_component(const lt_llvm_maps *maps, size_t index,
                                          const lt_plan *plan, lt_item *item, const lt_grid *grid) {
  size_t component = find_component(maps, index, (lt_range){grid->first, grid->span});
  if (!component) return LT_OK;
  // While a kernel runs, the other components make a round trip and no more.
  if (plan->kind == LT_CONSTRUCT_TARGET && !(item->flags & LT_ITEM_ALWAYS)) {
    item->flags |= LT_ITEM_TO;
    return LT_OK;
  }
  lt_array array;
  if (read_component(maps, component, &array) && array.is_pointer_or_allocatable &&
      array.data == grid->first)
    return lt_fail("flang does not say which component of the array %s is; name a pointer to it",
                   lt_source_describe(maps->names[component - 2], grid->first, grid->span).text);
  bool is_filling = lt_plan_is_entry(plan) && !(item->flags & LT_ITEM_ALWAYS);
  item->flags &= ~(uint32_t)(is_filling ? LT_ITEM_FROM : DIRECTIONS);
  return LT_OK;
}

// flang makes the array's own item reach over the descriptors, instead of over the components.
static void correct_parent(const lt_llvm_maps *maps, size_t index, lt_item *item, lt_grid *grid) {
  uintptr_t begin = UINTPTR_MAX, end = 0;
  size_t members = 0, sections = 0;
  for (size_t i = index + 1; i < maps->count; i++) {
    if (lt_map_parent(maps->types[i]) != index + 1 || lt_component_is_temporary(maps, i)) continue;
    lt_array array;
    lt_grid member;
    lt_grid_of_range(&member, (uintptr_t)maps->begins[i], (size_t)maps->sizes[i]);
    if (is_across_elements(maps, i, &array)) {
      lt_array_to_grid(&array, &member);
      sections++;
    } else if (is_behind_pointer(maps, i)) {
      continue;
    }
    begin = LT_MIN(begin, member.first);
    end = LT_MAX(end, member.first + member.span);
    members++;
  }
  if (!sections) return;
  // Several share one mapping, as members do. A lone one leaves its gaps free.
  if (members == 1) item->flags |= LT_ITEM_QUERY;
  lt_grid_of_range(grid, begin, end - begin);
}

lt_status lt_component_correct(const lt_llvm_maps *maps, size_t index, const lt_plan *plan,
                               int64_t *type, lt_item *item, lt_grid *grid) {
  lt_array array;
  if (is_across_elements(maps, index, &array)) {
    *type &= ~(int64_t)LT_MAP_POINTER_AND_OBJECT;
    item->base = array.data;
  } else if (may_lead_to_component(maps, index)) {
    return correct_way_to_component(maps, index, plan, item, grid);
  } else if (!lt_map_parent(*type) && item->base != item->begin && !(*type & DIRECTIONS)) {
    correct_parent(maps, index, item, grid);
  }
  return LT_OK;
}
