#include "dictionary.h"

#include "image/bytes.h"

#include <search.h>
#include <stdlib.h>

// The value follows this, and the key follows the value.
typedef struct {
  lt_bytes key;
} entry;

static int compare(const void *left, const void *right) {
  lt_bytes one = ((const entry *)left)->key, other = ((const entry *)right)->key;
  if (one.size != other.size) return one.size < other.size ? -1 : 1;
  return one.size ? memcmp(one.at, other.at, one.size) : 0;
}

void *lt_dictionary_find(const lt_dictionary *table, const void *key, size_t key_size) {
  entry **found = (entry **)tfind(&(entry){{key, key_size}}, &table->root, compare);
  return found ? *found + 1 : NULL;
}

void *lt_dictionary_at(lt_dictionary *table, const void *key, size_t key_size, size_t value_size) {
  void *value = lt_dictionary_find(table, key, key_size);
  if (value) return value;
  entry *added = calloc(1, sizeof *added + value_size + key_size);
  if (!added) return NULL;
  unsigned char *copy = (unsigned char *)(added + 1) + value_size;
  if (key_size) memcpy(copy, key, key_size);
  added->key = (lt_bytes){copy, key_size};
  if (tsearch(added, &table->root, compare)) return added + 1;
  free(added);
  return NULL;
}

const char *lt_dictionary_keep(lt_dictionary *table, const char *text) {
  return lt_dictionary_at(table, text, strlen(text) + 1, 0);
}

void lt_dictionary_free(lt_dictionary *table) {
  tdestroy(table->root, free);
  table->root = NULL;
}
