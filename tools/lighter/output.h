// A file that the user named for a report, which is written after the program has run.
#ifndef LIGHTER_TOOLS_OUTPUT_H
#define LIGHTER_TOOLS_OUTPUT_H

#include "base/status.h"

#include <stdio.h>

typedef struct {
  const char *path; // null if the report is not wanted
  FILE *stream;
} lt_output;

// Before the program runs: makes sure that it can be written, and empties a regular file, so that
// an old report never passes for a new one. "-" is stdout.
LT_MUST_USE lt_status lt_output_reserve(lt_output *output);

// The caller writes to `output->stream` between these two.
LT_MUST_USE lt_status lt_output_start(lt_output *output);
LT_MUST_USE lt_status lt_output_finish(lt_output *output);

// Whether all processes' reports go there, one after another.
bool lt_output_is_stream(const char *path);

// The path with `tag` before its extension, from malloc.
char *lt_output_tag_path(const char *path, const char *tag);

// Whether the paths name one regular file that exists. Either may be null.
bool lt_output_is_same_file(const char *path, const char *other);

#endif
