#include "observe/profile/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

// xxHash uses NEON, which every such processor has.
uint64_t lt_hash_bytes(const void *bytes, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}
