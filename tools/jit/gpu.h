// Bitcode for a GPU, which may have been built for another of the same maker.
#ifndef LIGHTER_JIT_GPU_H
#define LIGHTER_JIT_GPU_H

#include "unit.h"

// Sets the unit's processor and features from its target and its module, and makes every function
// one for those. It comes before the unit has a machine.
LT_MUST_USE lt_status lt_gpu_retarget(lt_unit *unit);

#endif
