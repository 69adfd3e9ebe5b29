#include "base/slab.h"

#include "base/pages.h"

#define SMALLEST_CHUNK (64 * LT_KIB)

// In a program built with LeakSanitizer, what only these chunks point at would count as leaked.
extern __attribute__((weak, visibility("default"))) void __lsan_register_root_region(const void *,
                                                                                     size_t);
extern __attribute__((weak, visibility("default"))) void __lsan_unregister_root_region(const void *,
                                                                                       size_t);

struct lt_slab_chunk {
  _Alignas(LT_CACHE_LINE) struct lt_slab_chunk *next;
  size_t size;
};

bool lt_slab_grow(lt_slab *slab) {
  // A huge page is resident from its first touch, so only slabs that dwarf one get them.
  size_t size = lt_round_up(slab->mapped_bytes / 2 + 1, SMALLEST_CHUNK);
  size = slab->mapped_bytes < 4 * LT_HUGE_PAGE ? LT_MIN(size, LT_HUGE_PAGE / 2) : LT_HUGE_PAGE;
  struct lt_slab_chunk *chunk = lt_pages_map(size);
  if (!chunk) return false;
  *chunk = (struct lt_slab_chunk){slab->chunks, size};
  if (__lsan_register_root_region) __lsan_register_root_region(chunk, size);
  slab->chunks = chunk;
  slab->mapped_bytes += size;
  slab->unused = (char *)(chunk + 1);
  slab->unused_end = (char *)chunk + size;
  return true;
}

void lt_slab_clear(lt_slab *slab) {
  for (struct lt_slab_chunk *chunk = slab->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->size);
    if (__lsan_unregister_root_region) __lsan_unregister_root_region(chunk, chunk->size);
    lt_pages_unmap(chunk, chunk->size);
  }
  *slab = (lt_slab){0};
}
