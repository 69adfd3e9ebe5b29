#include "binary/loader_cache.h"

#define MAGIC "glibc-ld.so.cache1.1"

typedef struct {
  char magic[sizeof MAGIC - 1];
  uint32_t count, unused[6];
} stored_header;

typedef struct {
  uint32_t flags, name, path, unused;
  uint64_t hardware; // what the processor must have for this copy of the library
} stored_entry;

static const char *text_at(lt_bytes cache, uint32_t offset) {
  enum { LONGEST_PATH = 4096 };
  lt_bytes text = lt_bytes_from(cache, offset);
  bool has_end = text.size && memchr(text.at, '\0', LT_MIN(text.size, LONGEST_PATH));
  return has_end ? (const char *)text.at : NULL;
}

const char *lt_loader_cache_next(lt_bytes cache, const char *name, size_t *position) {
  // Before glibc 2.32, a table in an older form comes first.
  size_t after_magic = lt_bytes_after(cache, MAGIC).size;
  cache = lt_bytes_from(cache, cache.size - after_magic - strlen(MAGIC));
  stored_header header;
  stored_entry entry;
  if (!after_magic || !lt_bytes_read(cache, 0, &header, sizeof header)) return NULL;
  while (*position < header.count &&
         lt_bytes_read(cache, sizeof header + (*position)++ * sizeof entry, &entry, sizeof entry)) {
    const char *listed = text_at(cache, entry.name);
    if (!entry.hardware && listed && strcmp(listed, name) == 0) return text_at(cache, entry.path);
  }
  return NULL;
}
