#include "front/llvm/mapper.h"

#include "api/export.h"
#include "base/source.h"
#include "front/llvm/descriptor.h"
#include "front/llvm/fortran_section.h"
#include "front/llvm/items.h"

#include <pthread.h>
#include <setjmp.h>

// Mappers call each other as deep as the data goes, which for a ring is for ever. Their stack is
// only looked into past the first size.
#define UNWATCHED_STACK (16 * LT_KIB)
#define SPARED_STACK (32 * LT_KIB)
#define MOST_STACK (64 * LT_MIB)

// The handle that a mapper passes back with each component.
typedef struct {
  lt_plan *plan;
  const lt_item *whole;
  lt_status failure;
  sigjmp_buf *way_out;   // a mapper cannot be told to stop
  uintptr_t stack_floor; // below it, the depth needs a look
  bool knows_stack;
  int64_t component_count;
  size_t first_item;
  size_t last_inner; // 1 + the index of the last item within the whole that copies; 0 if none
  bool covers_whole; // an item takes care of the storage of all elements
  uintptr_t enclosing_begin, enclosing_end; // the last component that is not behind a pointer
} expansion;

// clang passes a mapper only the map type, but the modifiers hold for its components as well.
// `present` does not reach through pointers.
static uint32_t component_flags(const lt_item *whole, uintptr_t begin, int64_t type) {
  enum { OWN = LT_ITEM_TO | LT_ITEM_FROM | LT_ITEM_ALWAYS | LT_ITEM_CLOSE | LT_ITEM_PRESENT };
  uint32_t inherited = LT_ITEM_ALWAYS | LT_ITEM_DELETE | LT_ITEM_CLOSE | LT_ITEM_HOLD;
  if (begin - whole->begin < whole->size) inherited |= LT_ITEM_PRESENT | LT_ITEM_IMPLICIT;
  return (lt_llvm_flags_of(type) & OWN) | (whole->flags & inherited);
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
    mapper->covers_whole = lt_plan_is_entry(plan) && component->size == whole->size;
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

static LT_COLD _Noreturn void give_up(expansion *mapper, lt_status failure) {
  mapper->failure = failure;
  siglongjmp(*mapper->way_out, 1);
}

// False if the pointer is no descriptor's. flang gives the data behind one no name.
static LT_NOINLINE bool add_described_data(expansion *mapper, lt_item data) {
  if (!lt_descriptor_is_at(data.base, mapper->enclosing_end - data.base)) return false;
  lt_grid grid;
  lt_grid_of_range(&grid, data.begin, data.size);
  data.name = mapper->whole->name;
  lt_status status =
      lt_fortran_place_described(&(lt_fortran_item){.plan = mapper->plan, .item = &data}, &grid);
  if (!status) status = lt_llvm_add_grid(mapper->plan, data, &grid, true);
  if (status) give_up(mapper, status);
  return true;
}

// A stack that the program made itself, as for a coroutine, has no known end.
static LT_COLD void look_at_depth(expansion *mapper, uintptr_t here) {
  pthread_attr_t attributes;
  void *lowest = NULL;
  size_t size = 0;
  if (!mapper->knows_stack) {
    mapper->knows_stack = true;
    mapper->stack_floor = here - LT_MIN(here, MOST_STACK);
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    if (here - (uintptr_t)lowest < size)
      mapper->stack_floor = LT_MAX(mapper->stack_floor, (uintptr_t)lowest + SPARED_STACK);
  }
  const lt_item *whole = mapper->whole;
  if (here < mapper->stack_floor)
    give_up(mapper, lt_fail("the mappers of %s are nested deeper than the stack allows; does the "
                            "data lead back to itself?",
                            lt_source_describe(whole->name, whole->begin, whole->size).text));
}

LT_EXPORT void __tgt_push_mapper_component(void *handle, void *base, void *begin, int64_t size,
                                           int64_t type, const char *name) {
  expansion *mapper = handle;
  mapper->component_count++;
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  if (LT_UNLIKELY(here < mapper->stack_floor)) look_at_depth(mapper, here);
  lt_status no_room = lt_llvm_make_room(mapper->plan, LT_MOST_ITEMS_PER_MAP);
  if (no_room) give_up(mapper, no_room);
  if (lt_llvm_is_empty_member(type, (size_t)size)) return;
  lt_item item = {.base = (uintptr_t)base,
                  .begin = (uintptr_t)begin,
                  .size = (size_t)size,
                  .name = name,
                  .flags = component_flags(mapper->whole, (uintptr_t)begin, type)};
  if (!(type & (LT_ITEM_TO | LT_ITEM_FROM))) item.flags |= LT_ITEM_ENCLOSES;
  if (type & LT_MAP_POINTER_AND_OBJECT) {
    bool is_member = item.base >= mapper->enclosing_begin && item.base < mapper->enclosing_end;
    if (is_member && LT_UNLIKELY(lt_source_is_fortran(name)) && add_described_data(mapper, item))
      return;
    lt_llvm_add_pointer_and_object(mapper->plan, item, is_member);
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

static LT_NOINLINE void expand(expansion *expanding, lt_mapper *mapper, int64_t type) {
  const lt_item *whole = expanding->whole;
  sigjmp_buf way_out;
  expanding->way_out = &way_out;
  expanding->stack_floor = (uintptr_t)__builtin_frame_address(0) - UNWATCHED_STACK;
  if (!sigsetjmp(way_out, false))
    mapper(expanding, (void *)whole->base, (void *)whole->begin, (int64_t)whole->size, type,
           whole->name);
  expanding->way_out = NULL;
}

lt_status lt_llvm_add_through_mapper(lt_plan *plan, lt_item item, int64_t type, lt_mapper *mapper) {
  if (item.size > PTRDIFF_MAX || !item.begin) {
    lt_plan_add(plan, item); // for the mapping rules to refuse
    return LT_OK;
  }
  lt_item whole = item;
  if (type & LT_MAP_POINTER_AND_OBJECT) {
    // With no size, this attaches the pointer and leaves the storage to the mapper.
    lt_llvm_add_pointer_and_object(
        plan,
        (lt_item){
            .base = item.base, .begin = item.begin, .name = item.name, .flags = LT_ITEM_QUERY},
        lt_map_parent(type) != 0);
    whole.base = lt_llvm_read_pointer(item.base);
  }
  if (item.flags & (LT_ITEM_PARAMETER | LT_ITEM_RETURNED)) {
    lt_item query = whole;
    query.flags = LT_ITEM_QUERY |
                  (item.flags & (LT_ITEM_PARAMETER | LT_ITEM_RETURNED | LT_ITEM_NULL_IF_ABSENT));
    lt_plan_add(plan, query);
  }
  expansion expanding = {plan, &whole, .first_item = plan->items.count};
  expand(&expanding, mapper, type & ~(int64_t)LT_MAP_POINTER_AND_OBJECT);
  // A pointer to the start of the array still matches where only later elements are mapped.
  if (plan->items.count > expanding.first_item && !expanding.failure) {
    lt_item *first = &plan->items.at[expanding.first_item];
    if (first->begin - whole.begin < whole.size) first->base = LT_MIN(first->base, whole.base);
  }
  return expanding.failure;
}
