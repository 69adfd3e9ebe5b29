#include "base/intern.h"

#include "base/btree.h"
#include "base/mutex.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static lt_mutex lock;
static lt_btree texts;

// By the address of the original, which is nearly always a constant of the program.
static const char *_Atomic recent[512];

uint64_t lt_hash(const void *bytes, size_t size) { return XXH3_64bits(bytes, size) >> 1 | 1; }

static const char *find_or_add(const char *text) {
  uint64_t key = lt_hash(text, strlen(text));
  char *copy = lt_btree_find(&texts, key).value;
  if (copy || !(copy = strdup(text)) || lt_btree_put(&texts, key, copy)) return copy;
  free(copy);
  return NULL;
}

const char *lt_intern(const char *text) {
  if (!text) return NULL;
  const char *_Atomic *slot = &recent[(uintptr_t)text * 0x9e3779b97f4a7c15U >> 55];
  const char *copy = atomic_load_explicit(slot, memory_order_acquire);
  if (copy && (copy == text || strcmp(copy, text) == 0)) return copy;
  lt_mutex_lock(&lock);
  copy = find_or_add(text);
  lt_mutex_unlock(&lock);
  atomic_store_explicit(slot, copy, memory_order_release);
  return copy;
}

void lt_intern_forget(void) {
  if (lock.state == LT_MUTEX_FREE) return;
  lock = (lt_mutex){0};
  texts = (lt_btree){0};
}
