// What programs tell the command that runs them, as records appended to a file in its memory.
// Each record is one write, so processes and threads do not mix theirs, and a crash loses nothing
// that was written. Both sides are of one build, so the format is private.
#ifndef LIGHTER_BASE_JOURNAL_H
#define LIGHTER_BASE_JOURNAL_H

#include "base/compiler.h"

typedef struct {
  uint64_t process; // tells writers apart, even if their process ids repeat
  uint64_t id;      // of the record's subject, within the process
  uint64_t size;    // of the bytes that follow, with no padding
  uint64_t type;
} lt_journal_header;

// Fills in `header.process`. False if the record could not be written whole. Keeps errno, and may
// be called in a signal handler.
bool lt_journal_append(const char *path, lt_journal_header header, const void *bytes);

#endif
