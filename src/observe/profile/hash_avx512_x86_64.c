// xxHash chooses its instructions when it is compiled, so this form needs a file of its own.
#include "observe/profile/hash.h"

#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f"))), apply_to = function)
#else
#pragma GCC target("avx512f")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR XXH_AVX512
#include <xxhash.h>

static uint64_t hash(const void *bytes, size_t size, uint64_t seed) {
  uint64_t result = XXH3_64bits_withSeed(bytes, size, seed);
  // gcc leaves this out here. Without it, Intel's cores run the program's SSE code more slowly.
  _mm256_zeroupper();
  return result;
}

#ifdef __clang__
#pragma clang attribute pop
#endif

uint64_t lt_hash_bytes_with_avx512(const void *bytes, size_t size, uint64_t seed) {
  return hash(bytes, size, seed);
}
