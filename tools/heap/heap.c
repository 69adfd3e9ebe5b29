// A preloaded module that records the size of each allocation, which malloc itself rounds up and
// cannot find from an address inside. As many as it can afford get pages of their own, which the
// checker may then close.
#include "base/btree.h"
#include "base/mutex.h"
#include "base/pages.h"
#include "preloaded.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

// A block below this size is in the shard of the stretch where it starts, and the rest share one.
#define STRETCH LT_MIB
enum { SMALL_SHARDS = 61 };

// Pages of its own cost a small block up to 8 KiB. So only some of each size from each caller get
// them, and tiny ones, which are seldom arrays, cannot use up the others' share.
enum { PAGE = 4096, LARGE = 4 * PAGE, TINY = 256 };
enum { GROUPS = 2048, MOST_IN_GROUP = 64, MOST_TINY = 2048, MOST_SMALL = 8192 };
static atomic_int in_group[GROUPS], tiny_count, small_count;

typedef union {
  struct {
    uint64_t size : 45, alignment_log : 5, group : 11;
    uint64_t has_own_pages : 1, is_counted : 1, is_followed : 1;
  };
  void *stored;
} record;

typedef struct {
  _Alignas(LT_CACHE_LINE) lt_mutex lock;
  lt_btree records; // by the complement of the start, so that "above" finds the start below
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
  lighter_heap.knows_allocations = shards != NULL;
  return true;
}

static shard *small_shard(uintptr_t address) { return &shards[address / STRETCH % SMALL_SHARDS]; }

static void *remember(void *block, record kept) {
  if (!shards || !block) return block;
  int saved_errno = errno;
  shard *home = kept.size < STRETCH ? small_shard((uintptr_t)block) : &shards[SMALL_SHARDS];
  lt_mutex_lock(&home->lock);
  bool is_recorded = lt_btree_put(&home->records, ~(uintptr_t)block, kept.stored);
  lt_mutex_unlock(&home->lock);
  if (!is_recorded) errno = saved_errno; // the block is merely unknown
  return block;
}

static bool take_from(shard *home, uintptr_t block, record *kept) {
  lt_mutex_lock(&home->lock);
  lt_btree_pair found = lt_btree_find(&home->records, ~block);
  if (found.key) lt_btree_remove(&home->records, found.key);
  lt_mutex_unlock(&home->lock);
  kept->stored = found.value;
  return found.key != 0;
}

static bool take(uintptr_t block, record *kept) {
  return shards && block &&
         (take_from(small_shard(block), block, kept) ||
          take_from(&shards[SMALL_SHARDS], block, kept));
}

static atomic_int *count_for(record kept) { return kept.size < TINY ? &tiny_count : &small_count; }

static void uncount(record *kept) {
  if (!kept->is_counted) return;
  in_group[kept->group]--;
  --*count_for(*kept);
  kept->is_counted = false;
}

// Before the memory goes or moves.
static bool forget(void *block, record *kept) {
  if (!take((uintptr_t)block, kept)) return false;
  uncount(kept);
  if (!kept->is_followed) return true;
  lt_range bytes = {(uintptr_t)block, kept->size};
  void (*ends)(lt_range) = lighter_heap.ends;
  kept->is_followed = false;
  lt_loans_forget(bytes);
  if (ends) ends(bytes);
  return true;
}

static lt_heap_block find(uintptr_t address) {
  if (!shards || !address) return (lt_heap_block){0};
  shard *homes[] = {small_shard(address), small_shard(address - STRETCH), &shards[SMALL_SHARDS]};
  for (size_t i = 0; i < LT_COUNT_OF(homes); i++) {
    lt_mutex_lock(&homes[i]->lock);
    lt_btree_pair below = lt_btree_above(&homes[i]->records, ~address - 1);
    lt_mutex_unlock(&homes[i]->lock);
    record kept = {.stored = below.value};
    if (below.key && address - ~below.key < kept.size)
      return (lt_heap_block){
          {~below.key, kept.size}, (size_t)1 << kept.alignment_log, kept.has_own_pages};
  }
  return (lt_heap_block){0};
}

static void follow(uintptr_t start) {
  shard *homes[] = {shards ? small_shard(start) : NULL, shards ? &shards[SMALL_SHARDS] : NULL};
  for (size_t i = 0; shards && start && i < LT_COUNT_OF(homes); i++) {
    lt_mutex_lock(&homes[i]->lock);
    lt_btree_pair found = lt_btree_find(&homes[i]->records, ~start);
    record kept = {.stored = found.value};
    kept.is_followed = true;
    bool is_done = found.key && lt_btree_put(&homes[i]->records, found.key, kept.stored);
    lt_mutex_unlock(&homes[i]->lock);
    if (is_done) return;
  }
}

lt_heap lighter_heap = {.find = find,
                        .follow = follow,
                        .find_loan = lt_loans_find,
                        .catch_signal = lt_preloaded_catch,
                        .others_time = lt_threads_time};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion" // a size that does not fit cannot be allocated
static record record_for(size_t size, size_t alignment, const void *caller) {
  uint64_t mixed = ((uintptr_t)caller + size) * UINT64_C(0x9e3779b97f4a7c15);
  return (record){{size, __builtin_ctzl(alignment | LT_GIB), (mixed >> 32) % GROUPS, 0, 0, 0}};
}
#pragma GCC diagnostic pop

// Null if it gets none, for the caller to allocate it in the usual way.
static void *on_own_pages(size_t size, size_t alignment, const void *caller) {
  record kept = record_for(size, alignment, caller);
  if (!shards || !size || kept.size != size || (alignment & (alignment - 1))) return NULL;
  if (size < LARGE) {
    if (in_group[kept.group] >= MOST_IN_GROUP ||
        *count_for(kept) >= (size < TINY ? MOST_TINY : MOST_SMALL))
      return NULL;
    in_group[kept.group]++;
    ++*count_for(kept);
    kept.is_counted = true;
  }
  int saved_errno = errno;
  void *block = next.memalign(LT_MAX(alignment, PAGE), lt_round_up(size, PAGE));
  errno = saved_errno;
  if (!block) uncount(&kept);
  kept.has_own_pages = true;
  return remember(block, kept);
}

static void *allocate(size_t size, const void *caller) {
  if (!is_ready()) return NULL;
  void *block = on_own_pages(size, 1, caller);
  return block ? block : remember(next.malloc(size), record_for(size, 1, NULL));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORT void *malloc(size_t size) { return allocate(size, CALLER); }

EXPORT void *calloc(size_t count, size_t each) {
  enum { LEAST_SPARSE = 32 * PAGE };
  size_t size;
  if (!is_ready()) return NULL;
  void *block = __builtin_mul_overflow(count, each, &size) ? NULL : on_own_pages(size, 1, CALLER);
  if (!block) return remember(next.calloc(count, each), record_for(size, 1, NULL));
  // A large block may be meant to stay sparse.
  int saved_errno = errno;
  if (size < LEAST_SPARSE || madvise(block, lt_round_up(size, PAGE), MADV_DONTNEED) != 0)
    memset(block, 0, size);
  errno = saved_errno;
  return block;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
  if (!is_ready()) return NULL;
  void *block = alignment ? on_own_pages(size, alignment, CALLER) : NULL;
  return block ? block
               : remember(next.aligned_alloc(alignment, size), record_for(size, alignment, NULL));
}

EXPORT void *memalign(size_t alignment, size_t size) {
  if (!is_ready()) return NULL;
  void *block = alignment ? on_own_pages(size, alignment, CALLER) : NULL;
  return block ? block
               : remember(next.memalign(alignment, size), record_for(size, alignment, NULL));
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
  if (!is_ready()) return ENOMEM;
  void *block = alignment >= sizeof block ? on_own_pages(size, alignment, CALLER) : NULL;
  if (block) *result = block;
  int error = block ? 0 : next.posix_memalign(result, alignment, size);
  if (!block && !error) remember(*result, record_for(size, alignment, NULL));
  return error;
}

// It gives no pages of their own, since each step of a long growth would then be a copy.
EXPORT void *realloc(void *block, size_t size) {
  if (!block) return allocate(size, CALLER);
  if (!is_ready()) return NULL;
  record before;
  bool was_known = forget(block, &before);
  void *moved = next.realloc(block, size);
  if (!moved && size && was_known) remember(block, before);
  return remember(moved, record_for(size, 1, NULL));
}

EXPORT void free(void *block) {
  record kept;
  if (!block || !is_ready()) return;
  bool (*takes_free)(uintptr_t) = lighter_heap.takes_free;
  if (forget(block, &kept) || !takes_free || !takes_free((uintptr_t)block)) next.free(block);
}

// A program that asks may use it all. The rest of its own pages is not on offer.
EXPORT size_t malloc_usable_size(void *block) {
  record kept;
  size_t usable = is_ready() ? next.malloc_usable_size(block) : 0;
  if (!take((uintptr_t)block, &kept)) return usable;
  if (!kept.has_own_pages) kept.size = record_for(usable, 1, NULL).size;
  remember(block, kept);
  return kept.size;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
