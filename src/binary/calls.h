// What a host file's code asks of the offload runtime.
#ifndef LIGHTER_BINARY_CALLS_H
#define LIGHTER_BINARY_CALLS_H

#include "binary/space.h"

typedef struct {
  bool registers, launches;
  uint64_t requirements; // which clang 14 to 18 state by a call
} lt_runtime_calls;

LT_MUST_USE lt_status lt_calls_find(const lt_space *space, lt_runtime_calls *calls);

#endif
