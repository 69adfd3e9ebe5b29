#include "observe/profile/contents.h"

#include "base/thread.h"
#include "observe/profile/hash.h"

#include <sched.h>

// One core cannot read as fast as memory can deliver. Starting a thread costs as much as a chunk.
enum { CHUNK = 512 * LT_KIB, SMALLEST_SHARED = 16 * CHUNK, MOST_HELPERS = 3 };

// The hash is the sum of its chunks', so it does not depend on who takes which.
typedef struct {
  const char *bytes;
  size_t size;
  _Atomic uint64_t next, sum;

} shared_hash;

static void *take_chunks(void *argument) {
  shared_hash *hash = argument;
  for (uint64_t at; (at = atomic_fetch_add(&hash->next, CHUNK)) < hash->size;)
    hash->sum += lt_hash_bytes(hash->bytes + at, LT_MIN(hash->size - at, CHUNK), at);
  return NULL;
}

static uint64_t hash_together(const char *bytes, size_t size) {
  shared_hash hash = {.bytes = bytes, .size = size};
  pthread_t helpers[MOST_HELPERS];
  cpu_set_t cores;
  int spare = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) - 1 : 0,
      count = 0;
  while (count < LT_MIN(spare, MOST_HELPERS) &&
         lt_thread_start(&helpers[count], NULL, take_chunks, &hash) == 0)
    count++;
  take_chunks(&hash);
  while (count) pthread_join(helpers[--count], NULL);
  return hash.sum;
}

uint64_t lt_contents_hash(const lt_operation *copy) {
  const char *bytes = (const char *)copy->host;
  if (copy->rows.count == 1 && copy->size >= SMALLEST_SHARED)
    return hash_together(bytes, copy->size);
  size_t pitch = copy->kind == LT_OPERATION_COPY_IN ? copy->rows.from_pitch : copy->rows.to_pitch;
  uint64_t hash = 0;
  for (size_t row = 0; row < copy->rows.count; row++)
    hash = lt_hash_bytes(bytes + row * pitch, copy->size, hash);
  return hash;
}
