// Where the user wants a report. A file is replaced only if it is empty or an earlier report, and
// only once the new one is complete. A stream, such as stdout or a pipe, is just written to.
#ifndef LIGHTER_BASE_OUTPUT_H
#define LIGHTER_BASE_OUTPUT_H

#include "base/replacement.h"

// Starts zeroed, but for the path.
typedef struct {
  const char *path; // null if the report is not wanted; "-" is stdout
  FILE *stream;
  lt_replacement replacement; // has the same stream, if this is a file
} lt_output;

// Refuses a file that cannot or must not be written. Changes nothing, and lets any stream pass.
LT_MUST_USE lt_status lt_output_vet(const char *path);

// Before the program runs: vets a file, or opens a stream.
LT_MUST_USE lt_status lt_output_reserve(lt_output *output);

// The caller writes to `output->stream` between these two. It passes on its own failure, if any.
LT_MUST_USE lt_status lt_output_start(lt_output *output);
LT_MUST_USE lt_status lt_output_finish(lt_output *output, lt_status failure);

// Whether all processes' reports go there, one after another.
bool lt_output_is_stream(const char *path);

// The path with `tag` before its extension, from malloc.
char *lt_output_tag_path(const char *path, const char *tag);

// Whether the paths lead to one file, which need not exist yet. Either may be null.
bool lt_output_is_same_file(const char *path, const char *other);

#endif
