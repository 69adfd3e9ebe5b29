// The variable that an allocation was stored in. The runtime is not told, but the source often
// says.
#ifndef LIGHTER_TOOLS_CHECK_ALLOCATION_NAME_H
#define LIGHTER_TOOLS_CHECK_ALLOCATION_NAME_H

#include "findings.h"

// For each finding with no variable, reads the line of its allocation.
LT_MUST_USE lt_status lt_findings_name_allocations(lt_findings *findings);

#endif
