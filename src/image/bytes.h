// A range of bytes that nobody has checked, and ways to read it that cannot leave it.
#ifndef LIGHTER_IMAGE_BYTES_H
#define LIGHTER_IMAGE_BYTES_H

#include "base/compiler.h"

#include <string.h>

typedef struct {
  const unsigned char *at;
  size_t size;
} lt_bytes;

// Empty unless all of it lies within `whole`.
static inline lt_bytes lt_bytes_part(lt_bytes whole, uint64_t offset, uint64_t size) {
  return size && whole.at && lt_fits(offset, size, whole.size) ? (lt_bytes){whole.at + offset, size}
                                                               : (lt_bytes){0};
}

static inline lt_bytes lt_bytes_from(lt_bytes whole, uint64_t offset) {
  return lt_bytes_part(whole, offset, whole.size - offset);
}

static inline bool lt_bytes_read(lt_bytes whole, uint64_t offset, void *value, size_t size) {
  lt_bytes part = lt_bytes_part(whole, offset, size);
  if (part.at) memcpy(value, part.at, size);
  return part.at != NULL;
}

static inline bool lt_bytes_start_with(lt_bytes whole, const char *text) {
  return whole.size && whole.size >= strlen(text) && memcmp(whole.at, text, strlen(text)) == 0;
}

// What follows the first occurrence of `text`; empty if there is none.
static inline lt_bytes lt_bytes_after(lt_bytes whole, const char *text) {
  const unsigned char *found = whole.size ? memmem(whole.at, whole.size, text, strlen(text)) : NULL;
  return found ? lt_bytes_from(whole, (size_t)(found - whole.at) + strlen(text)) : (lt_bytes){0};
}

// Copies the leading bytes that are among `allowed`, as many as fit with a null byte.
static inline void lt_bytes_copy_word(lt_bytes whole, const char *allowed, char *word,
                                      size_t size) {
  size_t length = 0;
  for (; length < LT_MIN(whole.size, size - 1); length++) {
    if (!whole.at[length] || !strchr(allowed, whole.at[length])) break;
    word[length] = (char)whole.at[length];
  }
  word[length] = '\0';
}

#endif
