#include "observe/profile/descriptors.h"

#include "base/source.h"

enum { LARGEST_DESCRIPTOR = 24 + 24 * 15 + 16, ITEMS_OF_DESCRIPTOR = 4 };

// flang maps a descriptor by two `always` items of one name, beside one for its first word.
static bool is_pair(const lt_item *first) {
  const lt_item *second = first + 1;
  return (first->flags & second->flags & LT_ITEM_ALWAYS) &&
         !((first->flags | second->flags) & LT_ITEM_ROLES) && first->name == second->name &&
         second->size <= LARGEST_DESCRIPTOR && second->begin - first->begin < LARGEST_DESCRIPTOR &&
         lt_source_is_fortran(first->name);
}

const lt_item *lt_descriptor_of(const lt_activity *activity, const lt_operation *operation) {
  const lt_plan *plan = activity->plan;
  if (!operation->item || operation->size > LARGEST_DESCRIPTOR ||
      !(plan->item_flags & LT_ITEM_ALWAYS))
    return NULL;
  size_t own = (size_t)(operation->item - plan->items.at);
  for (size_t i = own - LT_MIN(own, ITEMS_OF_DESCRIPTOR);
       i < own + ITEMS_OF_DESCRIPTOR && i + 1 < plan->items.count; i++) {
    const lt_item *pair = &plan->items.at[i];
    if (is_pair(pair) && operation->host >= pair->begin &&
        operation->host < pair[1].begin + pair[1].size)
      return pair;
  }
  return NULL;
}
