#include "front/llvm/maps.h"

#include "base/source.h"
#include "front/llvm/flang.h"
#include "front/llvm/fortran_component.h"
#include "front/llvm/fortran_section.h"
#include "front/llvm/items.h"
#include "front/llvm/mapper.h"
#include "front/llvm/open_arrays.h"
#include "front/llvm/strided.h"
#include "runtime/registry.h"

enum { MOST_PARAMETERS = 65536 };
enum { SPECIAL = LT_MAP_POINTER_AND_OBJECT | LT_ITEM_RETURNED | LT_ITEM_ATTACH };

static void add_attachment(lt_plan *plan, lt_item item) {
  if (!lt_plan_is_entry(plan)) return;
  item.flags &= ~(uint32_t)LT_ITEM_RETURNED;
  item.size = LT_MAX(item.size, sizeof(void *));
  lt_plan_add(plan, item);
}

// A field of a lambda's closure, and what it refers to. For `this`, clang names the field twice.
// It does so for a copy of `*this` too, which may be smaller than a pointer.
static void add_capture(const lt_llvm_maps *maps, size_t index, lt_item item, lt_plan *plan) {
  size_t closure = lt_map_parent(maps->types[index]) - 1;
  item.flags = LT_ITEM_ATTACH | LT_ITEM_CAPTURE | LT_ITEM_REFRESH;
  item.size = sizeof(void *);
  if (item.begin == item.base) {
    if (closure < index && !lt_fits(item.base - (uintptr_t)maps->begins[closure], item.size,
                                    (size_t)maps->sizes[closure]))
      return;
    item.begin = lt_llvm_read_pointer(item.base);
  }
  add_attachment(plan, item);
}

static inline void read_item(const lt_llvm_maps *maps, size_t index, lt_item *item) {
  item->base = (uintptr_t)maps->bases[index];
  item->begin = (uintptr_t)maps->begins[index];
  item->size = (size_t)maps->sizes[index];
  item->name = maps->names ? maps->names[index] : NULL;
  item->flags = lt_llvm_flags_of(maps->types[index]);
}

// For what a member of a link variable points at, clang 22 keeps the older encoding's bit by
// mistake, although the base is the pointer's value and an attachment follows.
static int64_t corrected_type(const lt_llvm_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  bool is_attached_next =
      (type & LT_MAP_POINTER_AND_OBJECT) && index + 1 < maps->count &&
      (maps->types[index + 1] & LT_ITEM_ATTACH) &&
      lt_llvm_read_pointer((uintptr_t)maps->bases[index + 1]) == (uintptr_t)maps->bases[index] &&
      maps->begins[index + 1] == maps->begins[index];
  return is_attached_next ? type & ~(int64_t)LT_MAP_POINTER_AND_OBJECT : type;
}

typedef struct {
  const lt_llvm_maps *maps;
  lt_table *table;
  lt_plan *plan;
  bool reads_text; // of every item
} reader;

static LT_COLD bool has_telling_text(const lt_llvm_maps *maps) {
  for (size_t i = 0; i < maps->count; i++)
    if (lt_component_may_be_extra(maps, i) ||
        (lt_source_is_fortran(maps->names[i])
             ? lt_fortran_may_be_misplaced(maps, i)
             : !(maps->types[i] & LT_MAP_STRIDED) && lt_strided_is_named(maps->names[i])))
      return true;
  return false;
}

// An item's text may show that the compiler has passed the wrong bytes. It seldom does, and a
// construct's names are constants, so the arrays of names that do not are remembered.
static _Atomic uintptr_t plain_names[4096];

static inline _Atomic uintptr_t *slot_for(const lt_llvm_maps *maps) {
  return &plain_names[(uintptr_t)maps->names / sizeof *maps->names % LT_COUNT_OF(plain_names)];
}

// Another library may come to lie at the same address.
static inline uintptr_t key_for(const lt_llvm_maps *maps) {
  return (uintptr_t)maps->names ^ (uintptr_t)lt_registry_generation << 48;
}

static inline bool may_mean_open_array(const lt_plan *plan) {
  return LT_UNLIKELY(lt_open_array_count) && plan->kind != LT_CONSTRUCT_TARGET;
}

static inline bool is_known_plain(const lt_llvm_maps *maps, const lt_plan *plan) {
  return !maps->names ||
         (atomic_load_explicit(slot_for(maps), memory_order_relaxed) == key_for(maps) &&
          !may_mean_open_array(plan));
}

static inline bool must_read_text(const lt_llvm_maps *maps, const lt_plan *plan) {
  if (is_known_plain(maps, plan)) return false;
  if (may_mean_open_array(plan) || has_telling_text(maps)) return true;
  atomic_store_explicit(slot_for(maps), key_for(maps), memory_order_relaxed);
  return false;
}

// Finds the bytes that the program has named. `grid` starts as those that the compiler passed.
static lt_status place(const reader *read, size_t index, int64_t *type, lt_item *item,
                       lt_grid *grid, lt_elements *elements) {
  const lt_llvm_maps *maps = read->maps;
  if (*type & LT_MAP_STRIDED) {
    if (*type & LT_MAP_POINTER_AND_OBJECT) item->base = lt_llvm_read_pointer(item->base);
    *type &= ~(LT_MAP_STRIDED | LT_MAP_POINTER_AND_OBJECT);
    return lt_strided_place(maps, index, read->table, item, grid);
  }
  if (lt_flang_correct_described_data(maps, index, item, read->plan)) {
    lt_fortran_item data = {read->table, read->plan, item, item->name, read->reads_text, {0}};
    LT_TRY(lt_fortran_place_described(&data, grid));
    *elements = data.elements;
    return LT_OK;
  }
  if (!read->reads_text || !item->size || (item->flags & LT_ITEM_ROLES)) return LT_OK;
  if (lt_source_is_fortran(item->name))
    return lt_fortran_place_bare(maps, index, read->table, read->plan, item, grid);
  // clang also gives the text to the item for a struct, and to the one for a pointer on the way.
  bool moves = read->plan->kind == LT_CONSTRUCT_UPDATE && (*type & (LT_ITEM_TO | LT_ITEM_FROM));
  return moves ? lt_strided_restore_step(read->table, item, grid) : LT_OK;
}

static lt_status add_piece_through_mapper(lt_plan *plan, lt_item piece, int64_t type,
                                          lt_mapper *mapper, lt_elements elements) {
  if (!elements.size) elements = (lt_elements){piece.size, piece.size};
  for (uintptr_t at = piece.begin, end = at + piece.size; at < end; at += elements.size) {
    LT_TRY(lt_llvm_make_room(plan, 1 + LT_MOST_ITEMS_PER_MAP));
    piece.base = at;
    piece.begin = at + elements.declared_size;
    piece.size = elements.size - elements.declared_size;
    if (piece.size) lt_plan_add(plan, piece);
    piece.begin = at;
    piece.size = elements.declared_size;
    LT_TRY(lt_llvm_add_through_mapper(plan, piece, type, mapper));
  }
  return LT_OK;
}

// With a mapper, the whole is only for the storage.
static LT_NOINLINE lt_status add_in_pieces(lt_plan *plan, lt_item item, const lt_grid *grid,
                                           int64_t type, lt_mapper *mapper, lt_elements elements) {
  enum { ONCE = LT_ITEM_PARAMETER | LT_ITEM_RETURNED };
  lt_item whole = item;
  if (grid->span > PTRDIFF_MAX) mapper = NULL;
  if (mapper) whole.flags &= ~(uint32_t)(LT_ITEM_TO | LT_ITEM_FROM);
  LT_TRY(lt_llvm_add_grid(plan, whole, grid, type & LT_MAP_POINTER_AND_OBJECT));
  type &= ~(int64_t)(ONCE | LT_MAP_POINTER_AND_OBJECT);
  item.flags &= ~(uint32_t)ONCE;
  item.size = grid->width;
  lt_grid_cursor piece = {.address = grid->first};
  for (bool has_more = mapper; has_more; has_more = lt_grid_advance(grid, 0, &piece)) {
    item.begin = piece.address;
    LT_TRY(add_piece_through_mapper(plan, item, type, mapper, elements));
  }
  return LT_OK;
}

// Mends the item's range, or if that will not do, adds it in pieces and sets `*is_done`.
static LT_NOINLINE lt_status correct(const reader *read, size_t index, int64_t *type, lt_item *item,
                                     bool *is_done) {
  const lt_llvm_maps *maps = read->maps;
  *is_done = read->reads_text && lt_component_is_temporary(maps, index);
  if (*is_done) return LT_OK;
  lt_grid grid;
  lt_elements elements = {0};
  lt_grid_of_range(&grid, item->begin, item->size);
  LT_TRY(place(read, index, type, item, &grid, &elements));
  if (read->reads_text) LT_TRY(lt_component_correct(maps, index, read->plan, type, item, &grid));
  lt_mapper *mapper = maps->mappers ? maps->mappers[index] : NULL;
  if (grid.axis_count || (mapper && elements.size)) {
    *is_done = true;
    LT_TRY(add_in_pieces(read->plan, *item, &grid, *type, mapper, elements));
    return lt_llvm_make_room(read->plan, maps->count - index);
  }
  *is_done = !grid.span && (item->size || (maps->types[index] & LT_MAP_STRIDED));
  item->begin = grid.first;
  item->size = grid.span;
  return LT_OK;
}

// A struct's own item comes just before its first member.
LT_INLINE void mark_struct(const lt_llvm_maps *maps, size_t index, lt_item *before) {
  if (index && lt_map_parent(maps->types[index]) == index &&
      before->begin == (uintptr_t)maps->begins[index - 1])
    before->flags |= LT_ITEM_ENCLOSES;
}

static LT_NOINLINE lt_status add_special(const reader *read, size_t index) {
  const lt_llvm_maps *maps = read->maps;
  lt_plan *plan = read->plan;
  int64_t type = corrected_type(maps, index);
  lt_mapper *mapper = maps->mappers ? maps->mappers[index] : NULL;
  lt_item item = {0};
  read_item(maps, index, &item);
  if (plan->items.count) mark_struct(maps, index, &plan->items.at[plan->items.count - 1]);
  if (!(type & LT_MAP_STRIDED) && (lt_llvm_is_empty_member(type, item.size) ||
                                   (mapper && lt_flang_is_piece_with_parents_mapper(maps, index))))
    return LT_OK;
  // Those that follow were promised one place each.
  LT_TRY(lt_llvm_make_room(plan, LT_MOST_ITEMS_PER_MAP + maps->count - index));
  if (read->reads_text || (type & (LT_MAP_STRIDED | LT_MAP_POINTER_AND_OBJECT))) {
    bool is_done;
    LT_TRY(correct(read, index, &type, &item, &is_done));
    if (is_done) return LT_OK;
  }
  if (type & LT_ITEM_ATTACH) {
    add_attachment(plan, item);
  } else if ((type & LT_MAP_POINTER_AND_OBJECT) && (type & LT_ITEM_LITERAL)) {
    add_capture(maps, index, item, plan);
  } else if (mapper && item.size && !(item.flags & LT_ITEM_ROLES)) {
    LT_TRY(lt_llvm_add_through_mapper(plan, item, type, mapper));
    return lt_llvm_make_room(plan, maps->count - index);
  } else {
    if ((type & LT_ITEM_RETURNED) && !item.size) item.flags |= LT_ITEM_QUERY;
    if (type & LT_MAP_POINTER_AND_OBJECT)
      lt_llvm_add_pointer_and_object(plan, item,
                                     lt_map_parent(type) || (item.flags & LT_ITEM_QUERY));
    else lt_plan_add(plan, item);
    if (lt_plan_is_entry(plan)) lt_flang_add_target_of_returned(maps, index, item, plan);
  }
  return LT_OK;
}

// They all go on the stack of the thread that launches.
static LT_COLD lt_status count_parameters(const lt_llvm_maps *maps) {
  size_t count = 0;
  for (size_t i = 0; i < maps->count; i++) count += (maps->types[i] & LT_ITEM_PARAMETER) != 0;
  if (count <= MOST_PARAMETERS) return LT_OK;
  return lt_fail("the kernel has %zu arguments, and the limit is %d", count, MOST_PARAMETERS);
}

// Adds the maps from `first` on, of any kind.
static LT_NOINLINE lt_status read_rest(const lt_llvm_maps *maps, lt_table *table, lt_plan *plan,
                                       size_t first) {
  LT_TRY(lt_llvm_make_room(plan, maps->count - first));
  if (LT_UNLIKELY(maps->count > MOST_PARAMETERS)) LT_TRY(count_parameters(maps));
  const reader read = {maps, table, plan, !first && must_read_text(maps, plan)};
  // Local copies, which the stores to items cannot be taken to change.
  const lt_llvm_maps given = *maps;
  lt_item *next = plan->items.at + plan->items.count;
  uint32_t all_flags = 0;
  for (size_t i = first; i < given.count; i++) {
    int64_t type = given.types[i];
    if (read.reads_text || (type & (SPECIAL | LT_MAP_STRIDED)) ||
        (given.mappers && given.mappers[i])) {
      plan->items.count = (size_t)(next - plan->items.at);
      LT_TRY(add_special(&read, i));
      next = plan->items.at + plan->items.count;
      continue;
    }
    if (lt_map_parent(type)) {
      if (next != plan->items.at) mark_struct(&given, i, next - 1);
      if (lt_llvm_is_empty_member(type, (size_t)given.sizes[i])) continue;
    }
    read_item(&given, i, next++);
    all_flags |= (uint32_t)type & 0xffff;
  }
  plan->items.count = (size_t)(next - plan->items.at);
  plan->item_flags |= all_flags;
  return LT_OK;
}

// Most constructs have only maps that become items as they stand, and this makes no call for those.
lt_status lt_llvm_maps_read(const lt_llvm_maps *maps, lt_table *table, lt_plan *plan) {
  const size_t count = maps->count;
  if (!count) return LT_OK;
  if (LT_UNLIKELY(count > plan->items.capacity || count > MOST_PARAMETERS || maps->mappers ||
                  !is_known_plain(maps, plan)))
    return read_rest(maps, table, plan, 0);
  lt_item *items = plan->items.at;
  uint32_t all_flags = 0;
  size_t i = 0;
  for (; i < count && !(maps->types[i] & ~(int64_t)(0xffff & ~SPECIAL)); i++) {
    all_flags |= (uint32_t)maps->types[i];
    read_item(maps, i, &items[i]);
  }
  plan->items.count = i;
  plan->item_flags |= all_flags;
  return i == count ? LT_OK : read_rest(maps, table, plan, i);
}

void lt_llvm_maps_return(const lt_llvm_maps *maps, const lt_plan *plan) {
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
