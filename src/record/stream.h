// Moving large data a piece at a time: checksums, whole reads and writes, and progress.
#ifndef LIGHTER_RECORD_STREAM_H
#define LIGHTER_RECORD_STREAM_H

#include "base/batch.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LT_PIECE (4 * LT_MIB)

// Pieces end at multiples of their size, so no aligned word is cut in two.
#define LT_FOR_EACH_PIECE(piece, start, length)                                                    \
  for (lt_range piece = {start, 0}; ((piece).size = LT_MIN(LT_PIECE - (piece).address % LT_PIECE,  \
                                                           (start) + (length) - (piece).address)); \
       (piece).address += (piece).size)

// The failures name no file.
LT_MUST_USE lt_status lt_stream_read(int descriptor, uint64_t offset, void *bytes, size_t size);
LT_MUST_USE lt_status lt_stream_write(int descriptor, uint64_t offset, const void *bytes,
                                      size_t size);

// A line on stderr, if that is a terminal and the data is large. Starts zeroed but for the verb.
typedef struct {
  const char *verb;
  uint64_t total; // 0 if it is unknown
  uint64_t done, shown;
} lt_progress;

void lt_progress_add(lt_progress *progress, uint64_t bytes);
void lt_progress_end(lt_progress *progress);

#endif
