// The data of an object from `lighter wrap`. Users keep such objects, so a change to this layout
// needs a new version, and the earlier ones must still be read. See
// docs/contributing/wrap-format.md.
#ifndef LIGHTER_BINARY_WRAP_FORMAT_H
#define LIGHTER_BINARY_WRAP_FORMAT_H

#include <stdint.h>

#define LT_WRAP_MAGIC "LIGHTER\x01"

enum { LT_WRAP_FORMAT = 1, LT_WRAP_CANDIDATES = 4 };

// The next two are clang's.
typedef struct {
  uint64_t image_count; // and four bytes of padding
  uint64_t images, entries_begin, entries_end;
} lt_stored_descriptor;

typedef struct {
  uint64_t begin, end, entries_begin, entries_end;
} lt_stored_image;

// Lies just before the descriptor. The magic and the version stay there in every format.
typedef struct {
  char magic[8];
  uint32_t format;
  uint32_t fixed_count;   // entries at the start of the table that the linker completes
  uint32_t lookup_count;  // of which each may give one more entry
  uint32_t ordered_count; // look-ups at the start whose entries must keep the host's order
  uint64_t lookups;
} lt_wrap_header;

// Weak references to the host's own entries. The first that is not null is copied to the table.
typedef struct {
  uint64_t candidates[LT_WRAP_CANDIDATES];
  uint64_t size; // unless this is 0, the program stops if the host's variable has another
} lt_wrap_lookup;

#endif
