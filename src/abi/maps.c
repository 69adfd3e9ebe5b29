#include "abi/maps.h"

#include "abi/export.h"
#include "abi/strided.h"

#include <string.h>

enum { MOST_ITEMS_PER_MAP = 3 }; // the pointer, its target and their attachment

// The handle that a mapper passes back with each component.
typedef struct {
  lt_plan *plan;
  const lt_item *whole;
  lt_status failure;
  int64_t component_count;
  size_t first_item;
  size_t last_inner; // 1 + the index of the last item within the whole that copies; 0 if none
  bool covers_whole; // an item takes care of the storage of all elements
  uintptr_t enclosing_begin, enclosing_end; // the last component that is not behind a pointer
} expansion;

static inline uint32_t flags_of(int64_t type) {
  return (uint32_t)type & 0xffff & ~(uint32_t)LT_MAP_POINTER_AND_OBJECT;
}

static inline lt_status make_room(lt_plan *plan, size_t count) {
  if (plan->items.count + count > LT_MAX_ITEMS)
    return lt_fail("the construct has more than %zu map items", LT_MAX_ITEMS);
  return LT_VECTOR_RESERVE(plan->items, count) ? LT_OK : lt_out_of_memory();
}

static bool is_entry(const lt_plan *plan) {
  return plan->kind == LT_CONSTRUCT_TARGET || plan->kind == LT_CONSTRUCT_ENTER;
}

static uintptr_t read_pointer(uintptr_t address) {
  uintptr_t value = 0;
  if (address) memcpy(&value, (const void *)address, sizeof value);
  return value;
}

// The older encoding names the pointer and its target in one item, whose base is the pointer.
LT_INLINE void add_pointer_and_object(lt_plan *plan, lt_item item, bool pointer_is_mapped) {
  uintptr_t pointer = item.base;
  if (!pointer_is_mapped)
    lt_plan_add(plan, (lt_item){.base = pointer,
                                .begin = pointer,
                                .size = sizeof pointer,
                                .name = item.name,
                                .flags = item.flags & LT_ITEM_HOLD});
  item.base = read_pointer(pointer);
  lt_plan_add(plan, item);
  if (is_entry(plan))
    lt_plan_add(plan, (lt_item){.base = pointer,
                                .begin = item.begin,
                                .size = sizeof pointer,
                                .flags = LT_ITEM_ATTACH | LT_ITEM_REFRESH});
}

// clang passes a mapper only the map type, but the modifiers hold for its components as well.
// `present` does not reach through pointers.
static uint32_t component_flags(const lt_item *whole, uintptr_t begin, int64_t type) {
  enum { OWN = LT_ITEM_TO | LT_ITEM_FROM | LT_ITEM_ALWAYS | LT_ITEM_CLOSE | LT_ITEM_PRESENT };
  uint32_t inherited = LT_ITEM_ALWAYS | LT_ITEM_DELETE | LT_ITEM_CLOSE | LT_ITEM_HOLD;
  if (begin - whole->begin < whole->size) inherited |= LT_ITEM_PRESENT | LT_ITEM_IMPLICIT;
  return (flags_of(type) & OWN) | (whole->flags & inherited);
}

// A mapper names each element twice: as a struct, and as what to copy of it. One item does both.
LT_INLINE bool merge_with_last(expansion *mapper, const lt_item *component) {
  enum { DIRECTIONS = LT_ITEM_TO | LT_ITEM_FROM };
  lt_plan *plan = mapper->plan;
  if (plan->items.count == mapper->first_item) return false;
  lt_item *last = &plan->items.at[plan->items.count - 1];
  if (last->begin != component->begin || last->size != component->size ||
      (last->flags & (LT_ITEM_ROLES | DIRECTIONS)))
    return false;
  last->flags = (last->flags & ~(uint32_t)LT_ITEM_ENCLOSES) | component->flags;
  plan->item_flags |= component->flags;
  return true;
}

// Within an array that is mapped in one piece, a component matters only for what it copies, and
// those of neighbouring elements can be one item.
LT_INLINE bool absorb(expansion *mapper, const lt_item *component) {
  const lt_item *whole = mapper->whole;
  lt_plan *plan = mapper->plan;
  if (!lt_fits(component->begin - whole->begin, component->size, whole->size)) return false;
  if (!mapper->covers_whole) {
    mapper->covers_whole = is_entry(plan) && component->size == whole->size;
    return false;
  }
  if (!(component->flags & (LT_ITEM_TO | LT_ITEM_FROM | LT_ITEM_CLOSE | LT_ITEM_PRESENT)))
    return true;
  lt_item *last = mapper->last_inner ? &plan->items.at[mapper->last_inner - 1] : NULL;
  if (last && last->begin + last->size == component->begin && last->flags == component->flags) {
    last->size += component->size;
  } else {
    lt_plan_add(plan, *component);
    mapper->last_inner = plan->items.count;
  }
  return true;
}

LT_EXPORT void __tgt_push_mapper_component(void *handle, void *base, void *begin, int64_t size,
                                           int64_t type, const char *name) {
  expansion *mapper = handle;
  mapper->component_count++;
  if (!mapper->failure) mapper->failure = make_room(mapper->plan, MOST_ITEMS_PER_MAP);
  if (mapper->failure) return;
  lt_item item = {.base = (uintptr_t)base,
                  .begin = (uintptr_t)begin,
                  .size = (size_t)size,
                  .name = name,
                  .flags = component_flags(mapper->whole, (uintptr_t)begin, type)};
  if (!(type & (LT_ITEM_TO | LT_ITEM_FROM))) item.flags |= LT_ITEM_ENCLOSES;
  if (type & LT_MAP_POINTER_AND_OBJECT) {
    add_pointer_and_object(mapper->plan, item,
                           item.base >= mapper->enclosing_begin &&
                               item.base < mapper->enclosing_end);
    return;
  }
  if (item.begin < mapper->enclosing_begin || item.begin >= mapper->enclosing_end) {
    mapper->enclosing_begin = item.begin;
    mapper->enclosing_end = item.begin + item.size;
  }
  if (!absorb(mapper, &item) && !merge_with_last(mapper, &item)) lt_plan_add(mapper->plan, item);
}

// Mappers add this to the 16-bit parent index of each component, which Lighter never reads.
LT_EXPORT int64_t __tgt_mapper_num_components(void *handle) {
  return ((const expansion *)handle)->component_count;
}

static lt_status add_through_mapper(lt_plan *plan, lt_item item, int64_t type, lt_mapper *mapper) {
  if (item.size > PTRDIFF_MAX || !item.begin) {
    lt_plan_add(plan, item); // for the mapping rules to refuse
    return LT_OK;
  }
  lt_item whole = item;
  if (type & LT_MAP_POINTER_AND_OBJECT) {
    // With no size, this attaches the pointer and leaves the storage to the mapper.
    add_pointer_and_object(
        plan,
        (lt_item){
            .base = item.base, .begin = item.begin, .name = item.name, .flags = LT_ITEM_QUERY},
        lt_map_parent(type) != 0);
    whole.base = read_pointer(item.base);
  }
  if (item.flags & (LT_ITEM_PARAMETER | LT_ITEM_RETURNED)) {
    lt_item query = whole;
    query.flags = LT_ITEM_QUERY |
                  (item.flags & (LT_ITEM_PARAMETER | LT_ITEM_RETURNED | LT_ITEM_NULL_IF_ABSENT));
    lt_plan_add(plan, query);
  }
  expansion expanding = {plan, &whole, .first_item = plan->items.count};
  mapper(&expanding, (void *)whole.base, (void *)whole.begin, (int64_t)whole.size,
         type & ~(int64_t)LT_MAP_POINTER_AND_OBJECT, whole.name);
  // A pointer to the start of the array still matches where only later elements are mapped.
  if (plan->items.count > expanding.first_item && !expanding.failure) {
    lt_item *first = &plan->items.at[expanding.first_item];
    if (first->begin - whole.begin < whole.size) first->base = LT_MIN(first->base, whole.base);
  }
  return expanding.failure;
}

static void add_attachment(lt_plan *plan, lt_item item) {
  if (!is_entry(plan)) return;

  item.flags &= ~(uint32_t)LT_ITEM_RETURNED;
  item.size = LT_MAX(item.size, sizeof(void *));
  lt_plan_add(plan, item);
}

static inline void read_item(const lt_abi_maps *maps, size_t index, lt_item *item) {
  item->base = (uintptr_t)maps->bases[index];
  item->begin = (uintptr_t)maps->begins[index];
  item->size = (size_t)maps->sizes[index];
  item->name = maps->names ? maps->names[index] : NULL;
  item->flags = flags_of(maps->types[index]);
}

// For what a member of a link variable points at, clang 22 keeps the older encoding's bit by
// mistake, although the base is the pointer's value and an attachment follows.
static int64_t corrected_type(const lt_abi_maps *maps, size_t index) {
  int64_t type = maps->types[index];
  bool is_attached_next =
      (type & LT_MAP_POINTER_AND_OBJECT) && index + 1 < maps->count &&
      (maps->types[index + 1] & LT_ITEM_ATTACH) &&
      read_pointer((uintptr_t)maps->bases[index + 1]) == (uintptr_t)maps->bases[index] &&
      maps->begins[index + 1] == maps->begins[index];
  return is_attached_next ? type & ~(int64_t)LT_MAP_POINTER_AND_OBJECT : type;
}

static LT_NOINLINE lt_status add_special(const lt_abi_maps *maps, size_t index, lt_plan *plan) {
  int64_t type = corrected_type(maps, index);
  lt_mapper *mapper = maps->mappers ? maps->mappers[index] : NULL;
  lt_item item = {0};
  read_item(maps, index, &item);
  // A struct's own item comes just before its first member.
  if (lt_map_parent(type) == index && plan->items.count) {
    lt_item *parent = &plan->items.at[plan->items.count - 1];
    if (index && parent->begin == (uintptr_t)maps->begins[index - 1])
      parent->flags |= LT_ITEM_ENCLOSES;
  }
  // Those that follow were promised one place each.
  LT_TRY(make_room(plan, MOST_ITEMS_PER_MAP + maps->count - index));
  if (type & LT_MAP_STRIDED) {
    if (type & LT_MAP_POINTER_AND_OBJECT) item.base = read_pointer(item.base);
    return lt_abi_add_strided(maps, index, item, plan);
  }
  if (type & LT_ITEM_ATTACH) {
    add_attachment(plan, item);
  } else if ((type & LT_MAP_POINTER_AND_OBJECT) && (type & LT_ITEM_LITERAL)) {
    item.flags = LT_ITEM_ATTACH | LT_ITEM_CAPTURE | LT_ITEM_REFRESH;
    item.size = sizeof(void *);
    add_attachment(plan, item);
  } else if (mapper && item.size && !(item.flags & LT_ITEM_ROLES)) {
    LT_TRY(add_through_mapper(plan, item, type, mapper));
    return make_room(plan, maps->count - index);
  } else {
    if ((type & LT_ITEM_RETURNED) && !item.size) item.flags |= LT_ITEM_QUERY;
    if (type & LT_MAP_POINTER_AND_OBJECT)
      add_pointer_and_object(plan, item, lt_map_parent(type) || (item.flags & LT_ITEM_QUERY));
    else lt_plan_add(plan, item);
  }
  return LT_OK;
}

lt_status lt_abi_maps_read(const lt_abi_maps *maps, lt_plan *plan) {
  enum { SPECIAL = LT_MAP_POINTER_AND_OBJECT | LT_ITEM_RETURNED | LT_ITEM_ATTACH };
  LT_TRY(make_room(plan, maps->count));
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
    maps->bases[index++] = (void *)item->base;
  }
}
