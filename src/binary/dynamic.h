// The dynamic section of any linked file, found without section headers.
#ifndef LIGHTER_BINARY_DYNAMIC_H
#define LIGHTER_BINARY_DYNAMIC_H

#include "image/elf.h"

// Zeroed for a file that has none.
typedef struct {
  lt_bytes entries;                     // up to DT_NULL
  lt_bytes strings;                     // ends with a null byte
  const char *soname, *rpath, *runpath; // null if absent
  uint64_t flags_1;
} lt_dynamic;

// Checks that the names of libraries and folders lie within the strings.
LT_MUST_USE lt_status lt_dynamic_open(const lt_elf *elf, lt_dynamic *dynamic);

// 0 if the tag is absent.
uint64_t lt_dynamic_value(const lt_dynamic *dynamic, int64_t tag);

// `*position` starts at 0. Null after the last.
const char *lt_dynamic_next_needed(const lt_dynamic *dynamic, size_t *position);

// From `address` to the end of the file's part of its segment; empty if the file does not hold it.
lt_bytes lt_dynamic_bytes_at(const lt_elf *elf, uint64_t address);

#endif
