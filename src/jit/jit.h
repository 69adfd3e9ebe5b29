// What the runtime takes from the module that compiles bitcode images.
#ifndef LIGHTER_JIT_JIT_H
#define LIGHTER_JIT_JIT_H

#include "image/image.h"

#define LT_JIT_SYMBOL "lighter_jit"

typedef struct {
  // `native` is from malloc.
  lt_status (*compile)(lt_bytes bitcode, lt_target device, lt_bytes *native);
} lt_jit;

#endif
