// A *variant* is one kernel, compiled again with values for some of its scalar parameters. It has
// its own copy of the functions that it calls, and uses the image's variables.
#ifndef LIGHTER_JIT_VARIANT_H
#define LIGHTER_JIT_VARIANT_H

#include "unit.h"

// Unless `is_inexact`, both leave out a kernel whose results could change in any bit.

// Adds to an image what jit/protocol.h describes.
LT_MUST_USE lt_status lt_variant_allow(const lt_unit *unit, bool is_inexact);

// Cuts the module down to a variant. `values` are as "1=4,3=65536".
LT_MUST_USE lt_status lt_variant_make(const lt_unit *unit, bool is_inexact, const char *kernel,
                                      const char *values);

#endif
