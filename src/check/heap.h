// What the checker asks of the module that `lighter check` preloads to watch malloc.
#ifndef LIGHTER_CHECK_HEAP_H
#define LIGHTER_CHECK_HEAP_H

#include "base/batch.h"

#define LT_HEAP_SYMBOL "lighter_heap"

typedef struct {
  lt_range bytes;   // as many as were asked for
  size_t alignment; // likewise; 1 from malloc
} lt_heap_block;

typedef struct {
  // The live allocation that holds the address; else zeros.
  lt_heap_block (*find)(uintptr_t address);
  // For the checker to set. Gets what is passed to free and is no allocation, and may keep it.
  bool (*_Atomic takes_free)(uintptr_t address);
} lt_heap;

#endif
