// What OpenMP's constructs and routines share.
#ifndef LIGHTER_FRONT_GCC_OPENMP_H
#define LIGHTER_FRONT_GCC_OPENMP_H

#include "host/libgomp/libgomp.h"
#include "runtime/dispatch.h"

// GCC has another value for omp_invalid_device.
static inline int lt_gcc_device_number(int given) {
  return given == LT_GOMP_INVALID_DEVICE ? LT_DEVICE_INVALID : given;
}

#endif
