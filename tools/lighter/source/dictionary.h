// Values that are looked up by the bytes of their keys. They never move.
#ifndef LIGHTER_TOOLS_SOURCE_DICTIONARY_H
#define LIGHTER_TOOLS_SOURCE_DICTIONARY_H

#include "base/compiler.h"

// Starts zeroed.
typedef struct {
  void *root;
} lt_dictionary;

// Null if there is none. A key must have no padding.
void *lt_dictionary_find(const lt_dictionary *table, const void *key, size_t key_size);

// Adds a zeroed value, with a copy of the key, if there is none. Null when out of memory.
void *lt_dictionary_at(lt_dictionary *table, const void *key, size_t key_size, size_t value_size);

// The table's one copy of the text, so that equal texts have equal addresses. Null when out of
// memory.
const char *lt_dictionary_keep(lt_dictionary *table, const char *text);

void lt_dictionary_free(lt_dictionary *table);

#endif
