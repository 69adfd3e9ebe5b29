// What flang's code for a CPU needs of the compiler.
#ifndef LIGHTER_JIT_FLANG_H
#define LIGHTER_JIT_FLANG_H

#include "unit.h"

// flang hands the runtime a loop's body, to be called for each iteration. This puts the loop and
// its body back into the calling function, which then asks the runtime only for ranges.
LT_MUST_USE lt_status lt_flang_inline_loops(lt_unit *unit);

// Whether the unit imports the function from flang's runtime.
bool lt_flang_is_runtime(ir_value function);

// The archive of flang's runtime if the unit calls it, or else null.
LT_MUST_USE lt_status lt_flang_find_runtime(const lt_unit *unit, const char **archive);

#endif
