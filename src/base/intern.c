#include "base/intern.h"

#include "base/process.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t lt_hash(const void *bytes, size_t size) { return XXH3_64bits(bytes, size) >> 1 | 1; }

static const char *find_or_add(const char *text) {
  uint64_t key = lt_hash(text, strlen(text));
  char *copy = lt_btree_find(&lt_process->interned.texts, key).value;
  if (copy || !(copy = strdup(text)) || lt_btree_put(&lt_process->interned.texts, key, copy))
    return copy;
  free(copy);
  return NULL;
}

const char *lt_intern(const char *text) {
  if (!text) return NULL;
  const char *_Atomic *slot =
      &lt_process->interned.recent[(uintptr_t)text * 0x9e3779b97f4a7c15U >> 55];
  const char *copy = atomic_load_explicit(slot, memory_order_acquire);
  if (copy && (copy == text || strcmp(copy, text) == 0)) return copy;
  lt_mutex_lock(&lt_process->interned.lock);
  copy = find_or_add(text);
  lt_mutex_unlock(&lt_process->interned.lock);
  atomic_store_explicit(slot, copy, memory_order_release);
  return copy;
}

void lt_intern_forget(void) {
  if (lt_process->interned.lock.state == LT_MUTEX_FREE) return;
  lt_process->interned.lock = (lt_mutex){0};
  lt_process->interned.texts = (lt_btree){0};
}
