#include "front/gcc/faults.h"

#include "base/log.h"
#include "base/source.h"
#include "front/gcc/names.h"
#include "map/match.h"
#include "runtime/checking.h"
#include "watch/watch.h"

#include <stdio.h>

static bool is_present(lt_table *table, uintptr_t address) {
  lt_read_lock(&table->lock);
  bool is_found = lt_match_pointer(table, address);
  lt_read_unlock(&table->lock);
  return is_found;
}

static bool is_mapped_by(const lt_plan *plan, const lt_item *but, uintptr_t address) {
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (item != but && !(item->flags & LT_ITEM_ROLES) && address - item->begin < item->size)
      return true;
  return false;
}

// Items keep the addresses of their maps.
static size_t find_map(const lt_gcc_maps *maps, uintptr_t address, unsigned kind) {
  size_t index = 0;
  while (index < maps->count &&
         ((uintptr_t)maps->addresses[index] != address || lt_gcc_kind(maps, index) != kind))
    index++;
  return index;
}

static lt_gcc_type type_of(const lt_gcc_naming *naming, size_t map) {
  return naming->types ? naming->types[map] : (lt_gcc_type){0};
}

static lt_label variable_of(const lt_gcc_naming *naming, size_t map, const char *otherwise) {
  lt_label name = lt_source_variable(naming->names ? naming->names[map] : NULL);
  if (!*name.text) snprintf(name.text, sizeof name.text, "%s", otherwise);
  return name;
}

// The last struct that starts at or below the address.
static lt_item *struct_around(const lt_plan *plan, uintptr_t address) {
  lt_item *found = NULL;
  LT_FOR_EACH(lt_item, item, plan->items)
    if ((item->flags & LT_ITEM_ENCLOSES) && item->size && item->base <= address &&
        (!found || item->base > found->base))
      found = item;
  return found;
}

static void make_room(const lt_gcc_call *call, lt_table *table, lt_plan *plan, lt_item *pointer) {
  enum { LARGEST_STRUCT = 1 << 26 };
  static const char topic;
  uintptr_t holder = pointer->base;
  lt_item *whole = struct_around(plan, holder);
  // GCC 12 lists a struct after its pointers, and later versions before.
  if (!whole || whole < pointer || holder - whole->base >= LARGEST_STRUCT ||
      is_mapped_by(plan, NULL, holder) || is_present(table, holder))
    return;
  size_t map = find_map(&call->maps, holder, LT_GCC_ATTACH);
  if (map == call->maps.count) map = find_map(&call->maps, holder, LT_GCC_ATTACH_TO_EMPTY);
  size_t struct_map = find_map(&call->maps, whole->base, LT_GCC_STRUCT);
  if (map == call->maps.count || struct_map == call->maps.count) return;
  const lt_gcc_naming *naming = lt_gcc_naming_of(call);
  // A data construct also attaches plain pointers, which may lie just past the struct.
  size_t size = type_of(naming, struct_map).size;
  if (size ? holder - whole->base >= size : !call->kernel && holder > whole->begin) return;

  uintptr_t end = LT_MAX(whole->begin + whole->size, holder + sizeof(void *));
  whole->begin = LT_MIN(whole->begin, holder);
  whole->size = end - whole->begin;
  if (call->kernel && lt_checking_is_wanted()) {
    *pointer = (lt_item){.base = holder,
                         .begin = holder,
                         .size = sizeof(void *),
                         .name = naming->names ? naming->names[map] : NULL,
                         .flags = LT_ITEM_TO | LT_ITEM_MISCOMPILED};
    plan->item_flags |= pointer->flags;
    return;
  }
  lt_label name = variable_of(naming, map, "STRUCT.POINTER");
  lt_log_warning(naming->site, &topic,
                 lt_fail("a fault of GCC 12 maps no room for the pointer %s beside the other "
                         "members of its struct. Lighter makes it, but with GCC's own runtime this "
                         "would fail on a GPU; map the whole struct in place of those members",
                         name.text));
}

// A pointer's value is all that tells it from a number, unless the program was built with -g.
static void attach_plain(const lt_gcc_call *call, lt_table *table, lt_plan *plan, lt_item *item) {
  static const char topic;
  uintptr_t holder = item->begin, value;
  if (is_present(table, holder) || is_mapped_by(plan, item, holder)) return;
  memcpy(&value, (const void *)holder, sizeof value);
  if (!lt_match_is_range(value, 0) ||
      !(is_present(table, value) || is_mapped_by(plan, item, value)))
    return;
  LT_FOR_EACH(const lt_item, other, plan->items)
    if ((other->flags & LT_ITEM_ATTACH) && other->base == holder) return;
  size_t map = find_map(&call->maps, holder, LT_GCC_TO);
  if (map == call->maps.count)
    map = find_map(&call->maps, holder, LT_GCC_FORCE | LT_GCC_TO | LT_GCC_FROM);
  if (map == call->maps.count) return;
  const lt_gcc_naming *naming = lt_gcc_naming_of(call);
  lt_gcc_type_kind kind = type_of(naming, map).kind;
  // Ordinary numbers are as small as the addresses of a program that is no PIE.
  if (kind == LT_GCC_TYPE_OTHER || (kind == LT_GCC_TYPE_UNKNOWN && value <= UINT32_MAX)) return;

  *item = (lt_item){.base = holder,
                    .begin = value,
                    .size = sizeof value,
                    .flags = LT_ITEM_ATTACH | LT_ITEM_PRIVATE | LT_ITEM_PARAMETER};
  plan->item_flags |= item->flags;
  lt_label name = variable_of(naming, map, "POINTER");
  lt_log_warning(naming->site, &topic,
                 lt_fail("a fault of GCC gives the kernel the host's address in a pointer that no "
                         "clause names. Lighter gives it the device's, but with GCC's own runtime "
                         "this would fail on a GPU; add present(%s[0:LENGTH])",
                         name.text));
}

static bool may_be_pointer(const lt_item *item) {
  const uint32_t needed = LT_ITEM_TO | LT_ITEM_PARAMETER;
  return (item->flags & (LT_ITEM_ROLES | needed)) == needed && item->size == sizeof(void *) &&
         item->begin % sizeof(void *) == 0;
}

void lt_gcc_mend_faults(const lt_gcc_call *call, lt_table *table, lt_plan *plan) {
  const uint32_t both = LT_ITEM_ENCLOSES | LT_ITEM_ATTACH;
  if ((plan->item_flags & both) == both)
    LT_FOR_EACH(lt_item, item, plan->items)
      if ((item->flags & LT_ITEM_ROLES) == LT_ITEM_ATTACH) make_room(call, table, plan, item);
  if (call->is_openacc && call->kernel && !(lt_watchers && lt_checking_is_wanted()))
    LT_FOR_EACH(lt_item, item, plan->items)
      if (may_be_pointer(item)) attach_plain(call, table, plan, item);
}
