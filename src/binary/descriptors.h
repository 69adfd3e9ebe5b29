// Finds the descriptors that a host file registers. Stripping removes their symbols and clang 14
// gives them no section, so they are found by their structure.
#ifndef LIGHTER_BINARY_DESCRIPTORS_H
#define LIGHTER_BINARY_DESCRIPTORS_H

#include "binary/calls.h"
#include "binary/image_set.h"

// Adds a set for each. `space` is relocated.
LT_MUST_USE lt_status lt_descriptors_find(const lt_space *space, lt_runtime_calls calls,
                                          lt_image_sets *sets);

#endif
