// Where flang's map items do not say what the program means.
#ifndef LIGHTER_FRONT_LLVM_FLANG_H
#define LIGHTER_FRONT_LLVM_FLANG_H

#include "front/llvm/maps.h"

// When a struct with a mapper also has members named, flang gives that mapper to the pieces between
// them. The struct's own item has covered those, and the mapper would run off a piece's end.
bool lt_flang_is_piece_with_parents_mapper(const lt_llvm_maps *maps, size_t index);

// Whether the item is the data behind a descriptor. If so, this gives it a name and the descriptor
// as its base, and mends the descriptor's items before it.
bool lt_flang_correct_described_data(const lt_llvm_maps *maps, size_t index, lt_item *data,
                                     lt_plan *plan);

// flang writes use_device_ptr of a c_ptr as it does use_device_addr of a plain variable, with the
// variable's address. So the value there is looked up too, in case the address is not mapped.
bool lt_flang_may_be_c_pointer(const lt_llvm_maps *maps, size_t index);

// Adds the item that a use_device clause needs beside `item`, if any. The plan has room.
void lt_flang_add_target_of_returned(const lt_llvm_maps *maps, size_t index, lt_item item,
                                     lt_plan *plan);

// If the item is the last of an array with a descriptor in a use_device_addr clause, gives that
// descriptor, and the first of its items. Else zeros.
lt_range lt_flang_returned_descriptor(const lt_llvm_maps *maps, size_t index, size_t *first);

#endif
