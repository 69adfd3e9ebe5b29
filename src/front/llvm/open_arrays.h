// The Fortran arrays that are not contiguous and that a data construct has mapped. In target
// update, enter data and exit data, flang passes an assumed-shape array with no descriptor, so this
// is where its strides can still be found.
#ifndef LIGHTER_FRONT_LLVM_OPEN_ARRAYS_H
#define LIGHTER_FRONT_LLVM_OPEN_ARRAYS_H

#include "front/llvm/descriptor.h"

extern atomic_size_t lt_open_array_count;

// Counts the array in or out, if the plan is for enter data or exit data.
LT_MUST_USE lt_status lt_open_arrays_note(const lt_table *table, const lt_plan *plan,
                                          const lt_item *item, const lt_array *array);

typedef enum { LT_OPEN_NONE, LT_OPEN_UNDER_OTHER_NAME, LT_OPEN_UNDER_ITS_NAME } lt_open_match;

// The array whose first element is the item's base: one with its name, or else the newest.
lt_open_match lt_open_arrays_find(const lt_table *table, const lt_item *item, lt_array *array);

#endif
