#include "observe/profile/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t lt_hash_bytes(const void *bytes, size_t size, uint64_t seed) {
  // Processors from before VBMI2 lower their clock for AVX-512, which would slow the program.
  if (__builtin_cpu_supports("avx512vbmi2")) return lt_hash_bytes_with_avx512(bytes, size, seed);
  return __builtin_cpu_supports("avx2") ? lt_hash_bytes_with_avx2(bytes, size, seed)
                                        : XXH3_64bits_withSeed(bytes, size, seed);
}
