#include "observe/profile/contents.h"

#include "base/clock.h"
#include "base/thread.h"
#include "observe/profile/hash.h"

#include <sched.h>

// One core cannot read as fast as memory can deliver. Starting a thread costs two chunks.
enum { SMALLEST_SHARED = 32 * LT_COPY_CHUNK, MOST_HELPERS = 3 };
// Reading the clock costs as much as hashing this.
enum { SHORTEST_TIMED = 4096 };

// The hash is the sum of its chunks', so it does not depend on who takes which.
typedef struct {
  const char *bytes;
  size_t size;
  _Atomic uint64_t next, sum;
} shared_hash;

static void *take_chunks(void *argument) {
  shared_hash *hash = argument;
  for (uint64_t at; (at = atomic_fetch_add(&hash->next, LT_COPY_CHUNK)) < hash->size;)
    hash->sum += lt_hash_bytes(hash->bytes + at, LT_MIN(hash->size - at, LT_COPY_CHUNK), at);
  return NULL;
}

static uint64_t hash_together(const char *bytes, size_t size) {
  shared_hash hash = {.bytes = bytes, .size = size};
  pthread_t helpers[MOST_HELPERS];
  cpu_set_t cores;
  bool is_shared = size >= SMALLEST_SHARED && sched_getaffinity(0, sizeof cores, &cores) == 0;
  int spare = is_shared ? CPU_COUNT(&cores) - 1 : 0, count = 0;
  while (count < LT_MIN(spare, MOST_HELPERS) &&
         lt_thread_start(&helpers[count], NULL, take_chunks, &hash) == 0)
    count++;
  take_chunks(&hash);
  while (count) pthread_join(helpers[--count], NULL);
  return hash.sum;
}

static bool is_in_chunks(const lt_operation *copy) {
  return copy->rows.count == 1 && copy->size >= LT_COPY_CHUNK;
}

static uint64_t hash_now(const lt_operation *copy) {
  const char *bytes = (const char *)copy->host;
  if (is_in_chunks(copy)) return hash_together(bytes, copy->size);
  size_t pitch = copy->kind == LT_OPERATION_COPY_IN ? copy->rows.from_pitch : copy->rows.to_pitch;
  uint64_t hash = 0;
  for (size_t row = 0; row < copy->rows.count; row++)
    hash = lt_hash_bytes(bytes + row * pitch, copy->size, hash);
  return hash;
}

void lt_contents_ask(lt_copy_hashes *asked, const lt_operation *copy) {
  if (!is_in_chunks(copy) || !LT_VECTOR_RESERVE(asked->wanted, 1)) return;
  asked->hash = lt_hash_bytes;
  LT_VECTOR_NEXT(asked->wanted) = (lt_copy_hash){.host = {copy->host, copy->size},
                                                 .is_out = copy->kind == LT_OPERATION_COPY_OUT};
}

// Copies end in the order in which they began.
static lt_copy_hash take_answer(lt_copy_hashes *asked, const lt_operation *copy) {
  lt_copy_hash *first = asked->wanted.at;
  if (!asked->wanted.count || !is_in_chunks(copy) || first->host.address != copy->host ||
      first->host.size != copy->size || first->is_out != (copy->kind == LT_OPERATION_COPY_OUT))
    return (lt_copy_hash){0};
  lt_copy_hash answer = *first;
  memmove(first, first + 1, --asked->wanted.count * sizeof *first);
  return answer;
}

uint64_t lt_contents_hash(lt_copy_hashes *asked, const lt_operation *copy, uint64_t *spent_ns) {
  lt_copy_hash answer = take_answer(asked, copy);
  *spent_ns += asked->spent_ns;
  asked->spent_ns = 0;
  if (answer.is_known) return answer.sum;
  uint64_t start = lt_operation_bytes(copy) >= SHORTEST_TIMED ? lt_now_ns() : 0;
  uint64_t hash = hash_now(copy);
  if (start) *spent_ns += lt_now_ns() - start;
  return hash;
}
