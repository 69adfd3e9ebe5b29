// A seeded generator, so that a failing sequence can be played again with TEST_SEED.
#ifndef LIGHTER_TESTS_RANDOM_H
#define LIGHTER_TESTS_RANDOM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static inline uint64_t test_seed(void) {
  const char *text = getenv("TEST_SEED");
  return text ? strtoull(text, NULL, 10) : 1;
}

// SplitMix64, reduced to the numbers below `bound`.
static inline uint64_t random_below(uint64_t *state, uint64_t bound) {
  if (bound == 0) abort();
  uint64_t mixed = *state += 0x9e3779b97f4a7c15U;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
  return (mixed ^ (mixed >> 31)) % bound;
}

static inline bool one_in(uint64_t *state, uint64_t odds) { return random_below(state, odds) == 0; }

#endif
