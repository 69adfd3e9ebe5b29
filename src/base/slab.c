#include "base/slab.h"

#include "base/pages.h"

#include <string.h>

#ifdef LIGHTER_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

#define SMALLEST_CHUNK (64 * LT_KIB)

struct lt_slab_chunk {
  _Alignas(LT_CACHE_LINE) struct lt_slab_chunk *next;
  size_t size;
};

static LT_COLD bool grow(lt_slab *slab) {
  // A huge page is resident from its first touch, so only slabs that dwarf one get them.
  size_t size = lt_round_up(slab->mapped_bytes / 2 + 1, SMALLEST_CHUNK);
  size = slab->mapped_bytes < 4 * LT_HUGE_PAGE ? LT_MIN(size, LT_HUGE_PAGE / 2) : LT_HUGE_PAGE;
  struct lt_slab_chunk *chunk = lt_pages_map(size);
  if (!chunk) return false;
  *chunk = (struct lt_slab_chunk){slab->chunks, size};
  slab->chunks = chunk;
  slab->mapped_bytes += size;
  slab->unused = (char *)(chunk + 1);
  slab->unused_end = (char *)chunk + size;
  return true;
}

void *lt_slab_take(lt_slab *slab, size_t size) {
  void *object = slab->recycled;
  if (object) {
    ASAN_UNPOISON_MEMORY_REGION(object, size);
    memcpy((void *)&slab->recycled, object, sizeof slab->recycled);
  } else {
    if ((uintptr_t)slab->unused_end - (uintptr_t)slab->unused < size && !grow(slab)) return NULL;
    object = slab->unused;
    slab->unused += size;
  }
  slab->live++;
  return object;
}

void lt_slab_give(lt_slab *slab, void *object, size_t size) {
  memcpy(object, (void *)&slab->recycled, sizeof slab->recycled);
  slab->recycled = object;
  ASAN_POISON_MEMORY_REGION(object, size);
  if (--slab->live == 0 && lt_slab_is_large(slab)) lt_slab_clear(slab);
}

void lt_slab_clear(lt_slab *slab) {
  for (struct lt_slab_chunk *chunk = slab->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->size);
    lt_pages_unmap(chunk, chunk->size);
  }
  *slab = (lt_slab){0};
}
