// Fortran's descriptors, of allocatables, pointers and assumed-shape arrays. flang maps one as its
// bounds, its address field and then the data, and what it says of each needs correcting.
#ifndef LIGHTER_ABI_DESCRIPTOR_H
#define LIGHTER_ABI_DESCRIPTOR_H

#include "map/plan.h"

// Whether flang's descriptor starts at `address`, where `room` bytes can be read.
bool lt_descriptor_is_at(uintptr_t address, size_t room);

// flang takes the data of a whole variable to be contiguous, and a deferred length to be 1. A
// kernel would then run past its copy, so this widens `data` to all that the descriptor spans.
void lt_descriptor_widen(uintptr_t address, size_t room, lt_item *data, bool is_entry);

#endif
