// Components of arrays of derived types, as in `points%y` and `bags(2)%values`. flang maps more
// than such an item names: a descriptor that it has made up for the section, and the array or the
// element that leads to the component.
#ifndef LIGHTER_FRONT_LLVM_FORTRAN_COMPONENT_H
#define LIGHTER_FRONT_LLVM_FORTRAN_COMPONENT_H

#include "front/llvm/maps.h"

// Whether the map at `index` may be one of those.
bool lt_component_may_be_extra(const lt_llvm_maps *maps, size_t index);

// Whether it is a piece of a descriptor that no kernel reads, and that the next directive has at
// another address.
bool lt_component_is_temporary(const lt_llvm_maps *maps, size_t index);

// Mends an item whose bytes have been placed. It may also take the pointer out of `*type`.
LT_MUST_USE lt_status lt_component_correct(const lt_llvm_maps *maps, size_t index,
                                           const lt_plan *plan, int64_t *type, lt_item *item,
                                           lt_grid *grid);

#endif
