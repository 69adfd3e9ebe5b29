// Copying memory at the speed of the machine rather than of one core.
#ifndef LIGHTER_BACKEND_COPY_H
#define LIGHTER_BACKEND_COPY_H

#include "base/batch.h"

#include <sched.h>

// The ranges may overlap.
void lt_copy(void *to, const void *from, size_t size);

// Copies of at least this size are large, and are shared out and hashed in such chunks.
enum { LT_COPY_CHUNK = 256 * LT_KIB };

typedef struct {
  lt_range host; // the source, or with `is_out` the destination
  bool is_out, is_known;
  uint64_t sum; // of its chunks' hashes, each seeded with its offset
} lt_copy_hash;

// Large copies whose bytes a watcher wants hashed. That is cheapest while each chunk is still in
// the cache of the thread that copied it. Any of them may be left unknown.
typedef struct {
  uint64_t (*hash)(const void *bytes, size_t size, uint64_t seed); // any thread may call it
  LT_VECTOR(lt_copy_hash) wanted;
  uint64_t spent_ns; // on it, by the thread that asked
} lt_copy_hashes;

// For this thread's copies; null unless a watched batch is being submitted.
extern LT_THREAD_LOCAL lt_copy_hashes *lt_copy_watcher;

LT_NOINLINE void lt_copy_rows(char *to, const char *from, size_t width, const lt_rows *rows);

// The processors that the process had at its start, before libomp bound any thread.
int lt_processor_count(void);
const cpu_set_t *lt_starting_processors(void); // empty if there are too many to tell

// In the child of a fork, where the helper threads are gone.
void lt_copy_helpers_forget(void);

#endif
