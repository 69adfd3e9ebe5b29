// The kernels and variables that PTX text defines.
#ifndef LIGHTER_BINARY_PTX_H
#define LIGHTER_BINARY_PTX_H

#include "binary/names.h"

// Adds to `names`, which the caller settles and frees.
LT_MUST_USE lt_status lt_ptx_read_names(lt_bytes text, lt_budget *budget, lt_names *names);

#endif
