// Bitcode for a GPU, which may have been built for another of the same maker.
#ifndef LIGHTER_JIT_GPU_H
#define LIGHTER_JIT_GPU_H

#include "unit.h"

// Follows lt_unit_read. The unit's processor, features and machine depend on both its target and
// its module.
LT_MUST_USE lt_status lt_gpu_retarget(lt_unit *unit);

#endif
