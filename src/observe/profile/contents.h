// Telling whether two copies carried the same bytes.
#ifndef LIGHTER_OBSERVE_PROFILE_CONTENTS_H
#define LIGHTER_OBSERVE_PROFILE_CONTENTS_H

#include "observe/event.h"

// Of the host's side of a copy that has just ended. Needs no lock.
uint64_t lt_contents_hash(const lt_operation *copy);

// XXH3, only for processors that have AVX2.
uint64_t lt_contents_hash_with_avx2(const void *bytes, size_t size, uint64_t seed);

#endif
