// The table in which compiled code lists its kernels, variables and requirements.
#ifndef LIGHTER_IMAGE_ENTRIES_H
#define LIGHTER_IMAGE_ENTRIES_H

#include "image/bytes.h"

#define LT_MOST_ENTRIES ((size_t)1 << 24) // of one executable or library

enum {
  LT_OFFLOAD_LINK = 0x1,
  LT_OFFLOAD_CONSTRUCTOR = 0x2, // clang 14 to 17
  LT_OFFLOAD_DESTRUCTOR = 0x4,
  LT_OFFLOAD_INDIRECT = 0x8,
  LT_OFFLOAD_REQUIRES = 0x10, // clang 19 and later; `data` has the bits
  LT_OFFLOAD_VTABLE = 0x20,
};

enum { LT_OFFLOAD_ENTRY_VERSION = 1, LT_OFFLOAD_PRODUCER_OPENMP = 1 };

// As clang 20 and later lay it out.
typedef struct {
  uint64_t zero;
  uint16_t version, producer;
  uint32_t flags;
  uint64_t host, name; // addresses
  uint64_t size;       // 0 for a kernel
  uint64_t data, auxiliary;
} lt_offload_entry;

// Takes an entry of either layout from the front of a table whose addresses have been relocated.
// False if no whole one is left. One table has both where clang 19 and 20 were linked together.
bool lt_entries_take(lt_bytes *table, lt_offload_entry *entry);

// Whether it is a cell that points at a variable: a link variable's, or under unified shared
// memory any variable's.
bool lt_entry_names_cell(const char *name);

#endif
