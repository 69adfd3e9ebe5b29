// Which bytes a Fortran array or section means. flang passes each as one range: as many elements
// as it has, from where the first would be if the array were contiguous. The descriptor and the
// clause's text tell the rest. Where they leave a doubt, and data would move, the item is refused.
//
// Each `grid` starts as the range that flang passed.
#ifndef LIGHTER_FRONT_LLVM_FORTRAN_SECTION_H
#define LIGHTER_FRONT_LLVM_FORTRAN_SECTION_H

#include "front/llvm/maps.h"

// For a polymorphic array. A mapper knows only of the declared type.
typedef struct {
  size_t size, declared_size;
} lt_elements;

typedef struct {
  lt_table *table; // null for a mapper's component
  const lt_plan *plan;
  const lt_item *item;
  const char *text; // the name that has its subscripts; may be null
  bool may_be_misplaced;
  lt_elements elements; // set if the two sizes differ
} lt_fortran_item;

// Whether the text at `index` calls for a look each time that the construct is met.
bool lt_fortran_may_be_misplaced(const lt_llvm_maps *maps, size_t index);

// For the data behind the descriptor that is the item's base.
LT_MUST_USE lt_status lt_fortran_place_described(lt_fortran_item *data, lt_grid *grid);

// For any other item.
LT_MUST_USE lt_status lt_fortran_place_bare(const lt_llvm_maps *maps, size_t index, lt_table *table,
                                            const lt_plan *plan, const lt_item *item,
                                            lt_grid *grid);

#endif
