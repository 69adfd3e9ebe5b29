// The calls that led to a construct. Unwinding takes microseconds, so a path that has been seen is
// known again by the return addresses that lie in the same places on the stack. The caller holds
// the recorder's lock.
#ifndef LIGHTER_OBSERVE_PROFILE_CALLERS_H
#define LIGHTER_OBSERVE_PROFILE_CALLERS_H

#include "base/compiler.h"

enum { LT_MOST_CALLERS = 16 };

// Innermost first.
typedef struct {
  size_t count;
  uintptr_t returns[LT_MOST_CALLERS];
  const uintptr_t *slots[LT_MOST_CALLERS]; // where each lies; null if it was not found
} lt_callers;

// From the return address `first` outwards. There are none if that is not on this thread's stack.
void lt_callers_find(const void *first, lt_callers *found);

// The key must tell apart stack pointers, and so threads. The value is not 0.
void lt_callers_remember(uint64_t key, const lt_callers *found, uint32_t value);

// The value for this key and the present path, or 0.
uint32_t lt_callers_recall(uint64_t key);

// The child of a fork leaves the memory alone, as another thread may have been using it.
void lt_callers_forget(bool is_child);

static inline uint64_t lt_callers_mix(uint64_t key, uint64_t more) {
  key = (key ^ more) * 0x9e3779b97f4a7c15U;
  return (key ^ key >> 32) | 1;
}

#endif
