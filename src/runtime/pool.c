#include "runtime/pool.h"

#include "base/sanitizers.h"

#include <string.h>

enum {
  FINE_STEP = 16,
  FINE_LIMIT = 1024,
  COARSE_STEP = 64,
  COARSE_LIMIT = 4096,
  FIRST_COARSE = FINE_LIMIT / FINE_STEP,
  FIRST_GEOMETRIC = FIRST_COARSE + (COARSE_LIMIT - FINE_LIMIT) / COARSE_STEP,
  NO_CLASS = LT_POOL_CLASSES, // for a span that is never reused
};

#define SMALLEST_SPAN (16 * LT_KIB)
#define LARGEST_SHARED_SPAN (2 * LT_MIB)
#define LARGEST_SHARED_BLOCK (128 * LT_KIB)
#define LARGEST_BLOCK ((size_t)1 << 47)

// Arrays that all start on a huge page would compete for the same cache sets, element by element.
#define LEAST_COLOURED (2 * LT_MIB)
enum { COLOURS = 16, COLOUR_STEP = 4096 + 256 };

struct lt_span {
  lt_span *next, *previous; // among its class's spans with room
  lt_span *newer, *older;   // among the empty spans
  lt_memory memory;
  size_t block_size;
  uint32_t size_class, capacity, used;
  uint32_t untouched; // the first block that has never been handed out
  uint32_t freed_count;
  uint32_t freed[]; // offsets, the most recent last
};

// Rounding keeps a size a multiple of any power of two that divided it, and so keeps alignment.
LT_INLINE uint32_t classify(size_t *size) {
  if (*size <= FINE_LIMIT) return (uint32_t)((*size - 1) / FINE_STEP);
  if (*size <= COARSE_LIMIT) {
    *size = lt_round_up(*size, COARSE_STEP);
    return (uint32_t)(FIRST_COARSE + (*size - FINE_LIMIT) / COARSE_STEP - 1);
  }
  unsigned magnitude = 63 - (unsigned)__builtin_clzl(*size - 1), shift = magnitude - 4;
  *size = lt_round_up(*size, (size_t)1 << shift);
  return FIRST_GEOMETRIC + (magnitude - 12) * 16 + (uint32_t)(*size >> shift) - 17;
}

static void link_with_room(lt_pool *pool, lt_span *span) {
  lt_span **head = &pool->classes[span->size_class].with_room;
  span->previous = NULL;
  span->next = *head;
  if (*head) (*head)->previous = span;
  *head = span;
}

static void unlink_with_room(lt_pool *pool, lt_span *span) {
  if (span->next) span->next->previous = span->previous;
  *(span->previous ? &span->previous->next : &pool->classes[span->size_class].with_room) =
      span->next;
}

static void link_idle(lt_pool *pool, lt_span *span) {
  span->newer = NULL;
  span->older = pool->newest_idle;
  *(span->older ? &span->older->newer : &pool->oldest_idle) = span;
  pool->newest_idle = span;
  pool->idle_bytes += span->memory.size;
}

static void unlink_idle(lt_pool *pool, lt_span *span) {
  *(span->newer ? &span->newer->older : &pool->newest_idle) = span->older;
  *(span->older ? &span->older->newer : &pool->oldest_idle) = span->newer;
  pool->idle_bytes -= span->memory.size;
}

void lt_pool_init(lt_pool *pool, const lt_backend *backend, lt_backend_device *device,
                  size_t idle_limit) {
  pool->backend = backend;
  pool->device = device;
  pool->idle_limit = idle_limit;
  pool->is_exact =
      backend->wants_exact_blocks || (backend->has_host_memory && lt_heap_is_checked());
}

// Lets go of the lock for a while, since a driver can take milliseconds.
static LT_COLD lt_span *new_span(lt_pool *pool, size_t block_size, size_t size, size_t alignment) {
  uint32_t capacity = (uint32_t)(size / block_size);
  lt_memory memory = {0, size, alignment, LT_MEMORY_DEVICE};
  lt_mutex_unlock(&pool->lock);
  lt_span *span = malloc(sizeof *span + capacity * sizeof *span->freed);
  if (span && !pool->backend->allocate(pool->device, &memory)) {
    free(span);
    span = NULL;
  }
  lt_mutex_lock(&pool->lock);
  if (!span) return NULL;
  *span = (lt_span){
      .memory = memory, .block_size = block_size, .size_class = NO_CLASS, .capacity = capacity};
  pool->held_bytes += size;
  return span;
}

static LT_COLD lt_span *grow_class(lt_pool *pool, uint32_t size_class, size_t block_size) {
  size_t size = block_size;
  if (block_size <= LARGEST_SHARED_BLOCK) {
    size = LT_MAX(pool->classes[size_class].bytes / 4, LT_MAX(SMALLEST_SPAN, block_size));
    // Neighbours in one span can be copied together, and a driver takes whole huge pages anyway.
    if (pool->backend->has_high_latency)
      size = LT_MAX(size, LT_MIN(pool->idle_limit, LARGEST_SHARED_SPAN));
    size = size >= LARGEST_SHARED_SPAN ? LARGEST_SHARED_SPAN : size - size % block_size;
  } else if (block_size > pool->idle_limit) {
    return NULL;
  }
  lt_span *span =
      new_span(pool, block_size, size, lt_alignment_of(block_size, LT_GREATEST_ALIGNMENT));
  if (!span) return NULL;
  span->size_class = size_class;
  pool->classes[size_class].bytes += size;
  link_with_room(pool, span);
  link_idle(pool, span);
  return span;
}

LT_INLINE uintptr_t take_block(lt_pool *pool, lt_span *span) {
  assert(span->used < span->capacity);
  size_t offset =
      span->freed_count ? span->freed[--span->freed_count] : span->untouched++ * span->block_size;
  if (span->used++ == 0) unlink_idle(pool, span);
  if (span->used == span->capacity) unlink_with_room(pool, span);
  return span->memory.address + offset;
}

static bool take_alone(lt_pool *pool, lt_need need, size_t colour, lt_block *block) {
  lt_span *span = new_span(pool, need.size, need.size, need.alignment);
  if (span) *block = (lt_block){span->memory.address + colour, span};
  return span != NULL;
}

static LT_NOINLINE bool take_any(lt_pool *pool, lt_need need, lt_block *block) {
  if (need.size > LARGEST_BLOCK) return false;
  if (pool->is_exact) return take_alone(pool, need, 0, block);
  size_t exact = lt_round_up(need.size, need.alignment), colour = 0;
  if (exact >= LEAST_COLOURED) {
    colour = lt_round_up((size_t)(pool->colour++ % COLOURS) * COLOUR_STEP, need.alignment);
    exact += lt_round_up((size_t)(COLOURS - 1) * COLOUR_STEP, need.alignment);
  }
  size_t rounded = exact;
  uint32_t size_class = classify(&rounded);
  lt_span *span = pool->classes[size_class].with_room;
  if (!span) span = grow_class(pool, size_class, rounded);
  if (span) {
    *block = (lt_block){take_block(pool, span) + colour, span};
    return true;
  }
  // Too large to keep, or memory is short: take no more than is needed.
  return take_alone(pool, (lt_need){exact, need.alignment}, colour, block);
}

bool lt_pool_take(lt_pool *pool, lt_need need, lt_block *block) {
  assert(lt_mutex_is_locked(&pool->lock) && !(need.alignment & (need.alignment - 1)));
  size_t size = lt_round_up(need.size, need.alignment);
  lt_span *span = size - 1 < FINE_LIMIT ? pool->classes[classify(&size)].with_room : NULL;
  if (!span) return take_any(pool, need, block);
  *block = (lt_block){take_block(pool, span), span};
  return true;
}

lt_range lt_pool_extent(lt_block block) {
  const lt_span *span = block.owner;
  return (lt_range){block.address, span->capacity > 1 ? span->block_size : 0};
}

static void condemn(lt_pool *pool, lt_span *span, lt_span **condemned) {
  pool->held_bytes -= span->memory.size;
  span->next = *condemned;
  *condemned = span;
}

static void give_block(lt_pool *pool, lt_block block, lt_span **condemned) {
  lt_span *span = block.owner;
  assert(block.address - span->memory.address < span->memory.size);
  assert(span->used || span->size_class == NO_CLASS);
  if (span->size_class == NO_CLASS) {
    condemn(pool, span, condemned);
    return;
  }
  if (span->used == span->capacity) link_with_room(pool, span);
  if (--span->used > 0) {
    span->freed[span->freed_count++] = (uint32_t)(block.address - span->memory.address);
    return;
  }
  span->untouched = span->freed_count = 0;
  link_idle(pool, span);
}

// Called with the lock held, and releases it.
static void shrink_and_unlock(lt_pool *pool, size_t idle_limit, lt_span *condemned) {
  while (pool->idle_bytes > idle_limit) {
    lt_span *span = pool->oldest_idle;
    assert(span != condemned);
    unlink_idle(pool, span);
    unlink_with_room(pool, span);
    pool->classes[span->size_class].bytes -= span->memory.size;
    condemn(pool, span, &condemned);
  }
  lt_mutex_unlock(&pool->lock);
  for (lt_span *next; condemned; condemned = next) {
    next = condemned->next;
    pool->backend->release(pool->device, condemned->memory);
    free(condemned);
  }
}

void lt_pool_free(lt_pool *pool, const lt_block *blocks, size_t count) {
  // While the caller still owns them, nobody can have written new contents.
  for (size_t i = 0; pool->backend->set_aside && i < count; i++) {
    const lt_span *span = blocks[i].owner;
    if (span->block_size > LARGEST_SHARED_BLOCK && span->size_class != NO_CLASS)
      pool->backend->set_aside(pool->device, span->memory);
  }
  lt_span *condemned = NULL;
  lt_mutex_lock(&pool->lock);
  for (size_t i = 0; i < count; i++) give_block(pool, blocks[i], &condemned);
  shrink_and_unlock(pool, pool->idle_limit, condemned);
}

void lt_pool_trim(lt_pool *pool) {
  lt_mutex_lock(&pool->lock);
  shrink_and_unlock(pool, 0, NULL);
}

size_t lt_pool_held_bytes(lt_pool *pool) {
  lt_mutex_lock(&pool->lock);
  size_t held = pool->held_bytes;
  lt_mutex_unlock(&pool->lock);
  return held;
}
