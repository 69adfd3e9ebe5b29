#include "observe/profile/contents.h"

#include "base/thread.h"

#include <sched.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

// One core cannot read as fast as memory can deliver. Starting a thread costs as much as a chunk.
enum { CHUNK = 512 * LT_KIB, SMALLEST_SHARED = 16 * CHUNK, MOST_HELPERS = 3 };

// The hash is the sum of its chunks', so it does not depend on who takes which.
typedef struct {
  const lt_operation *copy;
  const char *bytes;
  size_t size;
  _Atomic uint64_t next, sum;
  pthread_t helpers[MOST_HELPERS];
  int helper_count;
} shared_hash;

static LT_THREAD_LOCAL shared_hash *under_way;

static uint64_t hash_bytes(const char *bytes, size_t size, uint64_t seed) {
  return __builtin_cpu_supports("avx2") ? lt_contents_hash_with_avx2(bytes, size, seed)
                                        : XXH3_64bits_withSeed(bytes, size, seed);
}

static void *take_chunks(void *argument) {
  shared_hash *hash = argument;
  for (uint64_t at; (at = atomic_fetch_add(&hash->next, CHUNK)) < hash->size;)
    hash->sum += hash_bytes(hash->bytes + at, LT_MIN(hash->size - at, CHUNK), at);
  return NULL;
}

static bool is_large(const lt_operation *copy) {
  return copy->rows.count == 1 && copy->size >= SMALLEST_SHARED;
}

static void start_helpers(shared_hash *hash, const lt_operation *copy) {
  cpu_set_t cores;
  int spare = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) - 1 : 0;
  *hash = (shared_hash){.copy = copy, .bytes = (const char *)copy->host, .size = copy->size};
  while (!copy->has_failed && hash->helper_count < LT_MIN(spare, MOST_HELPERS) &&
         lt_thread_start(&hash->helpers[hash->helper_count], NULL, take_chunks, hash) == 0)
    hash->helper_count++;
}

static uint64_t complete(shared_hash *hash) {
  if (hash->copy->has_failed) hash->next = hash->size;
  take_chunks(hash);
  for (int i = 0; i < hash->helper_count; i++) pthread_join(hash->helpers[i], NULL);
  return hash->sum;
}

void lt_contents_expect(const lt_operation *copy) {
  if (copy->kind != LT_OPERATION_COPY_IN || !is_large(copy) || under_way) return;
  under_way = malloc(sizeof *under_way);
  if (under_way) start_helpers(under_way, copy);
}

static uint64_t hash_large(const lt_operation *copy) {
  if (!under_way || under_way->copy != copy) {
    shared_hash hash;
    start_helpers(&hash, copy);
    return complete(&hash);
  }
  uint64_t sum = complete(under_way);
  free(under_way);
  under_way = NULL;
  return sum;
}

uint64_t lt_contents_hash(const lt_operation *copy) {
  if (is_large(copy)) return hash_large(copy);
  size_t pitch = copy->kind == LT_OPERATION_COPY_IN ? copy->rows.from_pitch : copy->rows.to_pitch;
  uint64_t hash = 0;
  for (size_t row = 0; row < copy->rows.count && !copy->has_failed; row++)
    hash = hash_bytes((const char *)copy->host + row * pitch, copy->size, hash);
  return hash;
}
