// Follows machine code from the kernels, to find the files that device code runs in and the static
// variables that it names. Only `declare target` ones can be among those.
//
// Doubt counts for a variable, since one that is named must lie in the twin.
#ifndef LIGHTER_FRONT_GCC_REACH_H
#define LIGHTER_FRONT_GCC_REACH_H

#include "front/gcc/original.h"

// Starts from those that need a twin and have none yet, and fills in `reach` of any that it comes
// to. It enters another file only if `may_enter` agrees. Takes the loader's lock.
LT_MUST_USE lt_status lt_gcc_reach_follow(const lt_gcc_originals *originals,
                                          bool (*may_enter)(const lt_gcc_original *from,
                                                            const lt_gcc_original *to));

// After that: visits each variable that a C++ file's own initializers mention, and that starts as
// zeros.
LT_MUST_USE lt_status lt_gcc_reach_constructed(lt_gcc_original *original,
                                               void (*visit)(lt_gcc_original *,
                                                             const lt_landmark *));

#endif
