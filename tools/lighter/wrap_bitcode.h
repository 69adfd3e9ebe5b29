// The files of bitcode among the inputs of `lighter wrap`, which together make one image.
#ifndef LIGHTER_TOOLS_WRAP_BITCODE_H
#define LIGHTER_TOOLS_WRAP_BITCODE_H

#include "binary/image_set.h"
#include "file.h"

#include <limits.h>

typedef struct {
  const char *path;
  lt_file_id id;
} lt_bitcode_file;

// Starts zeroed.
typedef struct {
  LT_VECTOR(lt_bitcode_file) files;
  char llvm[PATH_MAX]; // that can read them all

  // Set by lt_bitcode_link.
  lt_image_sets sets; // one, with the image
  lt_mapped_file linked;
} lt_bitcode_inputs;

// Leaves any other kind of file, or one that cannot be read, to the caller.
LT_MUST_USE lt_status lt_bitcode_add(lt_bitcode_inputs *inputs, const char *path, bool *is_bitcode);

// There must be a file.
LT_MUST_USE lt_status lt_bitcode_link(lt_bitcode_inputs *inputs);

void lt_bitcode_free(lt_bitcode_inputs *inputs);

#endif
