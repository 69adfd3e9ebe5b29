// Defines what one of the names in entries.h is led to.
#ifndef LIGHTER_FRONT_GCC_EXPORT_H
#define LIGHTER_FRONT_GCC_EXPORT_H

#include "api/export.h"

#define LT_GCC_ENTRY(result, name) LT_EXPORT result lighter_gcc_##name

// Where the program called it from, which the jump in tools/gomp leaves as it is.
#define LT_GCC_CALLER __builtin_return_address(0)

#endif
