// Warnings of where a twin differs from what GCC would have compiled for a device.
#ifndef LIGHTER_FRONT_GCC_CAVEATS_H
#define LIGHTER_FRONT_GCC_CAVEATS_H

#include "front/gcc/original.h"

// For a file that has just got its twin, after reach.h has done its work.
void lt_gcc_caveats_tell(lt_gcc_original *original);

#endif
