// Where the optimizer is free to round differently, once it knows more of the operands.
#ifndef LIGHTER_JIT_ROUNDING_H
#define LIGHTER_JIT_ROUNDING_H

#include "unit.h"

// Takes away what freedom can go at no cost: a multiply-add is fused or is not, and the library's
// inexact functions are always called.
void lt_rounding_fix(const lt_unit *unit);

// Whether an instruction has any left.
bool lt_rounding_is_open(ir_value instruction);

#endif
