#include "backend/copy.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/settings.h"
#include "base/thread.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

// Below this, waking a helper takes about as long as its share of the copy.
#define LEAST_PER_THREAD (1 * LT_MIB)
// From here on the source and the copy do not fit in a cache together.
#define LEAST_TO_STREAM (16 * LT_MIB)

LT_THREAD_LOCAL lt_copy_hashes *lt_copy_watcher;

// One large copy at a time: a second one would find the memory bus busy anyway.
static struct {
  atomic_bool is_taken, is_open;
  atomic_int helpers_inside;
  int helper_count;
  sem_t wake;
  char *to;
  const char *from;
  size_t size;
  const lt_copy_hashes *watcher; // null unless it wants this copy's hash
  _Alignas(LT_CACHE_LINE) atomic_size_t next;
  _Atomic uint64_t hash;
} job;

static cpu_set_t starting_processors;

__attribute__((constructor)) static void remember_processors(void) {
  if (sched_getaffinity(0, sizeof starting_processors, &starting_processors) != 0)
    CPU_ZERO(&starting_processors);
}

const cpu_set_t *lt_starting_processors(void) { return &starting_processors; }

int lt_processor_count(void) {
  int count = CPU_COUNT(&starting_processors);
  return count ? count : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

#ifdef __x86_64__
#include <emmintrin.h>

// Stores past the cache, which saves reading the lines that are about to be overwritten.
static void stream(char *to, const char *from, size_t size) {
  size_t head = LT_MIN(-(uintptr_t)to % LT_CACHE_LINE, size), at = head;
  memcpy(to, from, head);
  for (; at + LT_CACHE_LINE <= size; at += LT_CACHE_LINE) {
    __m128i line[LT_CACHE_LINE / sizeof(__m128i)];
    memcpy(line, from + at, sizeof line);
    for (size_t i = 0; i < LT_COUNT_OF(line); i++)
      _mm_stream_si128((__m128i *)(void *)(to + at) + i, line[i]);
  }
  _mm_sfence();
  memcpy(to + at, from + at, size - at);
}
#else
// Arm's cores notice a run of whole lines being written, and pass the cache by themselves.
static void stream(char *to, const char *from, size_t size) { memcpy(to, from, size); }
#endif

// Both return the time spent on hashing.
static uint64_t copy_chunk(size_t at) {
  size_t size = LT_MIN(LT_COPY_CHUNK, job.size - at);
  if (job.size >= LEAST_TO_STREAM) stream(job.to + at, job.from + at, size);
  else memcpy(job.to + at, job.from + at, size);
  if (!job.watcher) return 0;
  uint64_t start = lt_now_ns();
  job.hash += job.watcher->hash(job.from + at, size, at);
  return lt_now_ns() - start;
}

static uint64_t copy_chunks(void) {
  // Threads that fault in one huge page together would each clear a page, and all but one in vain.
  size_t share = job.size >= LEAST_TO_STREAM ? 8 * LT_COPY_CHUNK : LT_COPY_CHUNK;
  uint64_t hashing_ns = 0;
  for (size_t at; (at = atomic_fetch_add(&job.next, share)) < job.size;)
    for (size_t end = LT_MIN(at + share, job.size); at < end; at += LT_COPY_CHUNK)
      hashing_ns += copy_chunk(at);
  return hashing_ns;
}

// An idle helper ends, or it would keep alive a process whose own threads have all ended.
static bool retire(void) {
  if (atomic_exchange(&job.is_taken, true)) return false;
  job.helper_count--;
  job.is_taken = false;
  return true;
}

static void *help(void *unused) {
  for (;;) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += 1;
    if (sem_clockwait(&job.wake, CLOCK_MONOTONIC, &deadline) != 0) {
      if (retire()) return unused;
      continue;
    }
    job.helpers_inside++;
    if (job.is_open) copy_chunks();
    job.helpers_inside--;
  }
}

static bool start_helper(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  if (job.helper_count == 0) sem_init(&job.wake, 0, 0);
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  if (CPU_COUNT(&starting_processors))
    pthread_attr_setaffinity_np(&attributes, sizeof starting_processors, &starting_processors);
  bool started = lt_thread_start(&thread, &attributes, help, NULL) == 0;
  pthread_attr_destroy(&attributes);
  job.helper_count += started;
  return started;
}

static lt_copy_hash *find_wanted_hash(const char *to, const char *from, size_t size) {
  if (!lt_copy_watcher) return NULL;
  LT_FOR_EACH(lt_copy_hash, wanted, lt_copy_watcher->wanted)
    if (!wanted->is_known && wanted->host.size == size &&
        wanted->host.address == (uintptr_t)(wanted->is_out ? to : from))
      return wanted;
  return NULL;
}

static void copy_alone(char *to, const char *from, size_t size, lt_copy_hash *wanted) {
  if (!wanted) {
    memmove(to, from, size);
    return;
  }
  for (size_t at = 0; at < size; at += LT_COPY_CHUNK) {
    size_t part = LT_MIN(LT_COPY_CHUNK, size - at);
    memcpy(to + at, from + at, part);
    uint64_t start = lt_now_ns();
    wanted->sum += lt_copy_watcher->hash(from + at, part, at);
    lt_copy_watcher->spent_ns += lt_now_ns() - start;
  }
  wanted->is_known = true;
}

// The caller copies too and waits only for chunks in progress, so busy cores cost nothing.
static LT_NOINLINE void copy_large(char *to, const char *from, size_t size) {
  bool overlaps = (uintptr_t)to - (uintptr_t)from < size || (uintptr_t)from - (uintptr_t)to < size;
  lt_copy_hash *wanted = overlaps ? NULL : find_wanted_hash(to, from, size);
  if (size < 2 * LEAST_PER_THREAD || overlaps || atomic_exchange(&job.is_taken, true)) {
    copy_alone(to, from, size, wanted);
    return;
  }
  size_t threads = LT_MIN(size / LEAST_PER_THREAD, (size_t)lt_processor_count());
  int helpers = (int)LT_MIN(threads, lt_setting_value(LT_SETTING_COPY_THREADS)) - 1;
  while (job.helper_count < helpers && start_helper()) continue;
  job.to = to;
  job.from = from;
  job.size = size;
  job.watcher = wanted ? lt_copy_watcher : NULL;
  job.next = 0;
  job.hash = 0;
  job.is_open = true;
  for (int i = LT_MIN(helpers, job.helper_count); i > 0; i--) sem_post(&job.wake);
  uint64_t hashing_ns = copy_chunks();
  job.is_open = false;
  for (lt_backoff backoff = {0}; job.helpers_inside;) lt_backoff_wait(&backoff);
  if (wanted) {
    wanted->sum = job.hash;
    wanted->is_known = true;
    lt_copy_watcher->spent_ns += hashing_ns;
  }
  job.is_taken = false;
}

void lt_copy(void *to, const void *from, size_t size) {
  if (LT_LIKELY(size < LT_COPY_CHUNK)) memmove(to, from, size);
  else copy_large(to, from, size);
}

// With a constant width, each row is one load and one store.
LT_INLINE void copy_each_row(char *to, const char *from, size_t width, lt_rows rows) {
  for (size_t row = 0; row < rows.count; row++)
    memmove(to + row * rows.to_pitch, from + row * rows.from_pitch, width);
}

void lt_copy_rows(char *to, const char *from, size_t width, const lt_rows *rows) {
  switch (width) {
  case 1: copy_each_row(to, from, 1, *rows); break;
  case 2: copy_each_row(to, from, 2, *rows); break;
  case 4: copy_each_row(to, from, 4, *rows); break;
  case 8: copy_each_row(to, from, 8, *rows); break;
  case 16: copy_each_row(to, from, 16, *rows); break;
  default: copy_each_row(to, from, width, *rows); break;
  }
}

void lt_copy_helpers_forget(void) {
  job.is_taken = job.is_open = false;
  job.helpers_inside = job.helper_count = 0;
}
