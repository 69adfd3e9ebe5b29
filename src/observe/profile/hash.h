// XXH3, with the best instructions that the processor has.
#ifndef LIGHTER_OBSERVE_PROFILE_HASH_H
#define LIGHTER_OBSERVE_PROFILE_HASH_H

#include "base/compiler.h"

uint64_t lt_hash_bytes(const void *bytes, size_t size, uint64_t seed);

// Only for x86-64 processors that have these instructions.
uint64_t lt_hash_bytes_with_avx2(const void *bytes, size_t size, uint64_t seed);
uint64_t lt_hash_bytes_with_avx512(const void *bytes, size_t size, uint64_t seed);

#endif
