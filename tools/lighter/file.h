// Reading and writing whole files.
#ifndef LIGHTER_TOOLS_FILE_H
#define LIGHTER_TOOLS_FILE_H

#include "base/status.h"
#include "image/bytes.h"

#include <sys/types.h>

#define LT_FILE_MOST_BYTES (64 * LT_GIB)

typedef struct {
  dev_t device;
  ino_t inode;
} lt_file_id;

typedef struct {
  lt_bytes bytes;
  lt_file_id id;
} lt_mapped_file;

// Takes regular files only, so it never waits. Failures do not name the file.
LT_MUST_USE lt_status lt_file_map(const char *path, lt_mapped_file *file);
void lt_file_unmap(lt_mapped_file *file);

// Gives `path` these bytes in one step, or changes nothing. A link there is replaced, not followed.
LT_MUST_USE lt_status lt_file_replace(const char *path, lt_bytes bytes);

// Moves a close-on-exec descriptor that took the place of a closed standard one. Passes -1 on.
int lt_file_move_off_standard(int descriptor);

typedef struct {
  int descriptor;
  char path[48]; // by which other processes can open it while this one has it open
} lt_unnamed_file;

// Makes a file in memory that starts with these bytes. It can grow, but not shrink.
LT_MUST_USE lt_status lt_file_make_unnamed(const char *label, lt_bytes bytes,
                                           lt_unnamed_file *file);

// The length of the part of `path` up to and with its last slash.
static inline size_t lt_path_folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (size_t)(slash + 1 - path) : 0;
}

#endif
