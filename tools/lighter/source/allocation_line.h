// The variable that a line of source stores an allocation in.
#ifndef LIGHTER_TOOLS_SOURCE_ALLOCATION_LINE_H
#define LIGHTER_TOOLS_SOURCE_ALLOCATION_LINE_H

#include "image/bytes.h"

enum { LT_LONGEST_ALLOCATION_NAME = 100 };

// "NAME = CAST omp_target_alloc(", with no other allocation on the line.
bool lt_allocation_read_name(lt_bytes line, char name[LT_LONGEST_ALLOCATION_NAME]);

#endif
