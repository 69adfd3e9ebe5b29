// Reading and writing whole files.
#ifndef LIGHTER_TOOLS_FILE_H
#define LIGHTER_TOOLS_FILE_H

#include "base/replacement.h"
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

// What a command writes, and so may replace.
typedef struct {
  const char *name;
  bool (*is_earlier)(lt_bytes old, lt_bytes fresh);
  bool replaces_links; // whatever they lead to, which stays as it is
} lt_product;

// Gives `path` these bytes in one step, or changes nothing. A file that is there must be empty or
// of that kind.
LT_MUST_USE lt_status lt_file_replace(const char *path, lt_bytes bytes, const lt_product *kind);

// Moves a close-on-exec descriptor that took the place of a closed standard one. Passes -1 on.
int lt_file_move_off_standard(int descriptor);

typedef struct {
  int descriptor;
  char path[48]; // by which other processes can open it while this one has it open
} lt_unnamed_file;

// Makes a file in memory that starts with these bytes. It can grow, but not shrink.
LT_MUST_USE lt_status lt_file_make_unnamed(const char *label, lt_bytes bytes,
                                           lt_unnamed_file *file);

#endif
