// Archives in the GNU, BSD and thin forms.
#ifndef LIGHTER_BINARY_ARCHIVE_H
#define LIGHTER_BINARY_ARCHIVE_H

#include "base/status.h"
#include "image/bytes.h"

enum { LT_ARCHIVE_LONGEST_NAME = 4096 };

typedef struct {
  lt_bytes bytes, long_names;
  size_t next;
  uint64_t last_indexed; // the latest member that the symbol index mentions
  bool is_thin;
} lt_archive;

typedef struct {
  lt_bytes name;  // empty after the last member. In a thin archive, a path from its folder
  lt_bytes bytes; // empty in a thin archive
} lt_archive_member;

bool lt_archive_has_magic(lt_bytes bytes);

// `bytes` have the magic.
lt_archive lt_archive_open(lt_bytes bytes);

// Passes over the symbol index and the table of names.
LT_MUST_USE lt_status lt_archive_next(lt_archive *archive, lt_archive_member *member);

#endif
