// Host memory for many objects of one size, with no header on each. The caller does the locking.
#ifndef LIGHTER_BASE_SLAB_H
#define LIGHTER_BASE_SLAB_H

#include "base/compiler.h"

// Starts zeroed.
typedef struct {
  void *recycled;
  char *unused, *unused_end;
  struct lt_slab_chunk *chunks; // newest first
  size_t live, mapped_bytes;
} lt_slab;

// `size` is a multiple of the cache line, and the same in every call on one slab.
// The object is aligned to a cache line and not cleared. Null on failure.
void *lt_slab_take(lt_slab *slab, size_t size);

// With the last object, a slab that has grown large gives its memory back.
void lt_slab_give(lt_slab *slab, void *object, size_t size);

static inline bool lt_slab_is_large(const lt_slab *slab) { return slab->mapped_bytes > 4 * LT_MIB; }

// Frees every object at once, and leaves the slab ready for use.
void lt_slab_clear(lt_slab *slab);

#endif
