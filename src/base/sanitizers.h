// The memory and race checkers that a user may run a program under. They see the heap and the C
// library's locks, but nothing of Lighter's own pool or of its waiting.
#ifndef LIGHTER_BASE_SANITIZERS_H
#define LIGHTER_BASE_SANITIZERS_H

#include "base/compiler.h"

extern __attribute__((weak, visibility("default"))) void __tsan_acquire(void *address);
extern __attribute__((weak, visibility("default"))) void __tsan_release(void *address);

bool lt_runs_under_valgrind(void);

// Whether a tool watches each block from malloc.
bool lt_heap_is_checked(void);

static inline bool lt_races_are_checked(void) { return LT_UNLIKELY(__tsan_acquire != NULL); }

// Tell ThreadSanitizer that what came before a release precedes what follows a later acquire.
static inline void lt_race_release(const volatile void *address) {
  if (lt_races_are_checked()) __tsan_release((void *)address);
}

static inline void lt_race_acquire(const volatile void *address) {
  if (lt_races_are_checked()) __tsan_acquire((void *)address);
}

#endif
