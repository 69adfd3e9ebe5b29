// Host memory for many objects of one size, with no header on each. The caller does the locking.
#ifndef LIGHTER_BASE_SLAB_H
#define LIGHTER_BASE_SLAB_H

#include "base/compiler.h"

#include <string.h>

#ifdef LIGHTER_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

// Starts zeroed.
typedef struct {
  void *recycled;
  char *unused, *unused_end;
  struct lt_slab_chunk *chunks; // newest first
  size_t live, mapped_bytes;
} lt_slab;

LT_COLD bool lt_slab_grow(lt_slab *slab);

// Frees every object at once, and leaves the slab ready for use.
void lt_slab_clear(lt_slab *slab);

static inline bool lt_slab_is_large(const lt_slab *slab) { return slab->mapped_bytes > 4 * LT_MIB; }

// `size` is a multiple of the cache line, and the same in every call on one slab.
// The object is aligned to a cache line and not cleared. Null on failure.
LT_INLINE void *lt_slab_take(lt_slab *slab, size_t size) {
  void *object = slab->recycled;
  if (object) {
    ASAN_UNPOISON_MEMORY_REGION(object, size);
    memcpy((void *)&slab->recycled, object, sizeof slab->recycled);
  } else {
    if ((uintptr_t)slab->unused_end - (uintptr_t)slab->unused < size && !lt_slab_grow(slab))
      return NULL;
    object = slab->unused;
    slab->unused += size;
  }
  slab->live++;
  return object;
}

// With the last object, a slab that has grown large gives its memory back.
LT_INLINE void lt_slab_give(lt_slab *slab, void *object, size_t size) {
  memcpy(object, (void *)&slab->recycled, sizeof slab->recycled);
  slab->recycled = object;
  ASAN_POISON_MEMORY_REGION(object, size);
  if (--slab->live == 0 && lt_slab_is_large(slab)) lt_slab_clear(slab);
}

#endif
