// Fortran's descriptors, of allocatables, pointers and assumed-shape arrays. flang maps one as its
// bounds, its address field and then the data, and what it says of each needs correcting.
#ifndef LIGHTER_FRONT_LLVM_DESCRIPTOR_H
#define LIGHTER_FRONT_LLVM_DESCRIPTOR_H

#include "map/plan.h"

// Whether flang's descriptor starts at `address`, where `room` bytes can be read.
bool lt_descriptor_is_at(uintptr_t address, size_t room);

typedef struct {
  ptrdiff_t lower_bound, extent, stride;
} lt_array_dimension;

// What a descriptor says.
typedef struct {
  uintptr_t data;
  size_t element_size, element_count, rank;
  size_t character_size; // 0 for other types
  bool is_contiguous, is_pointer_or_allocatable;
  lt_array_dimension dimensions[LT_MAX_RANK];
} lt_array;

// lt_descriptor_is_at is true of the address.
void lt_descriptor_read(uintptr_t address, lt_array *array);

// All of its elements.
void lt_array_to_grid(const lt_array *array, lt_grid *grid);

#endif
