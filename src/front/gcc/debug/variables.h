// The program's variables, as a construct sees them.
#ifndef LIGHTER_FRONT_GCC_DEBUG_VARIABLES_H
#define LIGHTER_FRONT_GCC_DEBUG_VARIABLES_H

#include "front/gcc/debug/frame.h"

typedef enum {
  LT_SHAPE_UNKNOWN,
  LT_SHAPE_SCALAR,
  LT_SHAPE_POINTER,
  LT_SHAPE_ARRAY,
  LT_SHAPE_DESCRIBED, // an array of Fortran's: the address is its descriptor's, the value its
                      // data's
  LT_SHAPE_STRUCT,
} lt_shape;

// A variable, or a part of one. What is unknown is 0.
typedef struct {
  const char *name;
  lt_shape shape;
  size_t size;
  lt_debug_location at;
  Dwarf_Die type;
  size_t word; // for a kernel's, as from lt_debug_find_word
} lt_variable;

typedef LT_VECTOR(lt_variable) lt_variables;

// Those in scope at the call, innermost first. Returns the name of the function, which may have
// been inlined, or null.
const char *lt_variables_of_caller(const lt_debug_frame *frame, Dwarf_Die *function,
                                   lt_variables *list);

// Those that a kernel has from outside. Their locations are left out.
void lt_variables_of_kernel(Dwarf_Die *kernel, lt_variables *list);

lt_variable lt_variable_of_static(const lt_debug_static *known, uintptr_t bias);

// Of a struct, or of the one that a pointer leads to, with those that it inherits.
void lt_variables_of_members(const lt_variable *whole, lt_variables *list);

#endif
