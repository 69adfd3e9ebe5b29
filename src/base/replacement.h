// Giving a file new contents in one step, or not at all.
#ifndef LIGHTER_BASE_REPLACEMENT_H
#define LIGHTER_BASE_REPLACEMENT_H

#include "base/status.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  FILE *stream;
  char *path, *temporary;
  sigset_t mask; // the thread's before the start
} lt_replacement;

// Opens a temporary file beside `path`. The thread's signals wait until it is gone again. A link at
// `path` is replaced, not followed. Failures of these functions do not name the file.
LT_MUST_USE lt_status lt_replacement_start(lt_replacement *replacement, const char *path);

// Puts what was written in the file's place, unless it is not whole or there is an objection, which
// this consumes.
LT_MUST_USE lt_status lt_replacement_finish(lt_replacement *replacement, lt_status objection);

void lt_replacement_cancel(lt_replacement *replacement);

// The length of the part of `path` up to and with its last slash.
static inline size_t lt_path_folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (size_t)(slash + 1 - path) : 0;
}

#endif
