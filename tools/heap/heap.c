// A preloaded module that records the size of each allocation, which malloc itself rounds up and
// cannot find from an address inside.
#include "check/heap.h"

#include "base/btree.h"
#include "base/mutex.h"
#include "base/pages.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>

#define EXPORT __attribute__((visibility("default")))

// A block below this size is in the shard of the stretch where it starts, and the rest share one.
#define STRETCH LT_MIB
enum { SMALL_SHARDS = 61 };

// A record is the size, with the logarithm of the alignment above it.
enum { SIZE_BITS = 56 };
#define SIZE_OF(record) ((size_t)(record) % ((size_t)1 << SIZE_BITS))

typedef struct {
  _Alignas(LT_CACHE_LINE) lt_mutex lock;
  lt_btree sizes; // by the complement of the start, so that "above" finds the start below
} shard;

static shard *shards; // null if nothing is recorded

#define ROUTINES(X)                                                                                \
  X(malloc)                                                                                        \
  X(calloc) X(realloc) X(free) X(posix_memalign) X(aligned_alloc) X(memalign) X(malloc_usable_size)
#define DECLARE(name) __typeof__(name) *(name);
static struct {
  ROUTINES(DECLARE)
} next;

// The first call comes before any thread. An old dlsym allocates, and can do without.
static bool is_ready(void) {
  static bool is_starting;
  if (LT_LIKELY(next.malloc_usable_size)) return true;
  if (is_starting) return false;
  is_starting = true;
#define FIND(name) next.name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);
  ROUTINES(FIND)
  // Other allocators have more ways to free, which would leave records behind.
  void *of_libc = dlvsym(RTLD_NEXT, "__libc_malloc", "GLIBC_2.2.5");
  size_t size = (SMALL_SHARDS + 1) * sizeof(shard);
  void *table = (void *)next.malloc == of_libc ? lt_pages_map(size) : NULL;
  // The child of a fork starts with no records, and so with no lock held.
  if (table && madvise(table, size, MADV_WIPEONFORK) == 0) shards = table;
  return true;
}

static shard *small_shard(uintptr_t address) { return &shards[address / STRETCH % SMALL_SHARDS]; }

static size_t with_alignment(size_t size, size_t alignment) {
  return size | (size_t)__builtin_ctzl(alignment | LT_GIB) << SIZE_BITS;
}

static void *record(void *block, size_t size) {
  if (!shards || !block) return block;
  int saved_errno = errno;
  shard *home = SIZE_OF(size) < STRETCH ? small_shard((uintptr_t)block) : &shards[SMALL_SHARDS];
  lt_mutex_lock(&home->lock);
  bool is_recorded = lt_btree_put(&home->sizes, ~(uintptr_t)block, (void *)size);
  lt_mutex_unlock(&home->lock);
  if (!is_recorded) errno = saved_errno; // the block is merely unknown
  return block;
}

static bool forget_in(shard *home, void *block, size_t *size) {
  lt_mutex_lock(&home->lock);
  lt_btree_pair found = lt_btree_find(&home->sizes, ~(uintptr_t)block);
  if (found.key) lt_btree_remove(&home->sizes, found.key);
  lt_mutex_unlock(&home->lock);
  *size = (size_t)found.value;
  return found.key != 0;
}

static bool forget(void *block, size_t *size) {
  return shards && block &&
         (forget_in(small_shard((uintptr_t)block), block, size) ||
          forget_in(&shards[SMALL_SHARDS], block, size));
}

static lt_heap_block find(uintptr_t address) {
  if (!shards || !address) return (lt_heap_block){0};
  shard *homes[] = {small_shard(address), small_shard(address - STRETCH), &shards[SMALL_SHARDS]};
  for (size_t i = 0; i < LT_COUNT_OF(homes); i++) {
    lt_mutex_lock(&homes[i]->lock);
    lt_btree_pair below = lt_btree_above(&homes[i]->sizes, ~address - 1);
    lt_mutex_unlock(&homes[i]->lock);
    if (below.key && address - ~below.key < SIZE_OF(below.value))
      return (lt_heap_block){{~below.key, SIZE_OF(below.value)},
                             (size_t)1 << ((size_t)below.value >> SIZE_BITS)};
  }
  return (lt_heap_block){0};
}

EXPORT lt_heap lighter_heap = {.find = find};

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORT void *malloc(size_t size) { return is_ready() ? record(next.malloc(size), size) : NULL; }

EXPORT void *calloc(size_t count, size_t size) {
  return is_ready() ? record(next.calloc(count, size), count * size) : NULL;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
  return is_ready() ? record(next.aligned_alloc(alignment, size), with_alignment(size, alignment))
                    : NULL;
}

EXPORT void *memalign(size_t alignment, size_t size) {
  return is_ready() ? record(next.memalign(alignment, size), with_alignment(size, alignment))
                    : NULL;
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
  int error = is_ready() ? next.posix_memalign(block, alignment, size) : ENOMEM;
  if (!error) record(*block, with_alignment(size, alignment));
  return error;
}

EXPORT void *realloc(void *block, size_t size) {
  if (!is_ready()) return NULL;
  size_t old_size = 0;
  bool was_known = forget(block, &old_size);
  void *moved = next.realloc(block, size);
  if (!moved && size && was_known) record(block, old_size);
  return record(moved, size);
}

EXPORT void free(void *block) {
  size_t size;
  if (!block || !is_ready()) return;
  bool (*takes_free)(uintptr_t) = lighter_heap.takes_free;
  if (forget(block, &size) || !takes_free || !takes_free((uintptr_t)block)) next.free(block);
}

// A program that asks may use it all.
EXPORT size_t malloc_usable_size(void *block) {
  size_t asked, usable = is_ready() ? next.malloc_usable_size(block) : 0;
  if (forget(block, &asked)) record(block, asked - SIZE_OF(asked) + usable);
  return usable;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
