// The device code in one file that is not an archive.
#ifndef LIGHTER_BINARY_CONTENTS_H
#define LIGHTER_BINARY_CONTENTS_H

#include "binary/image_set.h"
#include "image/gcc_images.h"

typedef enum {
  LT_FILE_EXECUTABLE,
  LT_FILE_LIBRARY,
  LT_FILE_OBJECT,
  LT_FILE_CONTAINER,
  LT_FILE_IMAGE,
  LT_FILE_ARCHIVE, // for the caller to set
} lt_file_kind;

// Points into the file's bytes.
typedef struct {
  lt_file_kind kind;
  lt_image_sets sets;
  lt_gcc_images of_gcc; // which are in no set, as Lighter does not run them
  const char *remark;   // null, or why there is no set where one would be expected
  lt_elf elf;           // of an executable or a library
  lt_dynamic dynamic;   // likewise
} lt_contents;

LT_MUST_USE lt_status lt_contents_read(lt_bytes bytes, lt_contents *contents);
// Only what the loader goes by, which is quick.
LT_MUST_USE lt_status lt_contents_read_linking(lt_bytes bytes, lt_contents *contents);
void lt_contents_free(lt_contents *contents);

const char *lt_file_kind_name(lt_file_kind kind);

#endif
