// User-defined mappers: compiled functions that call back with each component of an item.
#ifndef LIGHTER_FRONT_LLVM_MAPPER_H
#define LIGHTER_FRONT_LLVM_MAPPER_H

#include "front/llvm/maps.h"

// Adds the item's components in its place. The plan has room for LT_MOST_ITEMS_PER_MAP items.
LT_MUST_USE lt_status lt_llvm_add_through_mapper(lt_plan *plan, lt_item item, int64_t type,
                                                 lt_mapper *mapper);

#endif
