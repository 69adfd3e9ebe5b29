// The source files that a report speaks of. Each has one name, however compilers spell it.
#ifndef LIGHTER_TOOLS_SOURCE_SOURCES_H
#define LIGHTER_TOOLS_SOURCE_SOURCES_H

#include "../file.h"
#include "base/vector.h"
#include "dictionary.h"

typedef struct {
  const char *absolute;
  const char *shown; // relative, if it is under the current folder or was given so
  bool is_in_frames, was_read;
  lt_mapped_file contents;
  LT_VECTOR(size_t) line_starts;
} lt_code_file;

// The file is null, and the line is 0, where they are not known.
typedef struct {
  lt_code_file *file;
  uint64_t line;
} lt_source_place;

// Starts zeroed.
typedef struct {
  char *folder; // the current one, which ends with a slash
  lt_dictionary texts, by_identity, by_spelling;
  LT_VECTOR(lt_code_file *) files;
} lt_sources;

// Whether the path is that of a header or library of the system or of the compiler.
bool lt_sources_is_system(const char *path);

// For a path from debugging information.
LT_MUST_USE lt_status lt_sources_add_from_frame(lt_sources *sources, const char *path,
                                                lt_code_file **file);

// For a path as the compiler was given it, perhaps in another folder. The frames tell which, so
// add theirs first.
LT_MUST_USE lt_status lt_sources_add_as_given(lt_sources *sources, const char *path,
                                              lt_code_file **file);

// The line without its end. Empty unless the file is a regular one that can be read.
lt_bytes lt_sources_line(lt_source_place place);

void lt_sources_free(lt_sources *sources);

static inline const char *lt_place_file_name(lt_source_place place) {
  return place.file ? place.file->shown : "";
}

#endif
