// Reading a recording's folder, for `lighter record` and for the replayer.
#ifndef LIGHTER_TOOLS_RECORDING_H
#define LIGHTER_TOOLS_RECORDING_H

#include "base/source.h"
#include "record/folder.h"
#include "record/format.h"

#include <stdio.h>

// What follows the prefix in a name of the folder's; -1 if it is not such a name.
long lt_recording_number_in(const char *name, const char *prefix);

typedef LT_VECTOR(long) lt_recording_numbers;

// Those of the names with that prefix, in order.
LT_MUST_USE lt_status lt_recording_list(const char *folder, const char *prefix,
                                        lt_recording_numbers *numbers);

typedef struct {
  char path[PATH_MAX];
  int descriptor;
  void *table;
  lt_recording is;
} lt_launch_file;

// Checks the header and the table, but not the data. A failure names the file.
LT_MUST_USE lt_status lt_launch_file_open(const char *path, lt_launch_file *file);
void lt_launch_file_close(lt_launch_file *file);

// Consumes the cause.
LT_FAILURE lt_status lt_recording_refuse(const char *path, lt_status cause);

// "FUNCTION, line N", or with a position "FUNCTION (FILE:N)".
lt_label lt_recording_name_kernel(const char *symbol, const char *position);

static inline lt_label lt_launch_file_kernel(const lt_launch_file *file) {
  return lt_recording_name_kernel(lt_recording_text(&file->is, file->is.launch->kernel),
                                  lt_recording_text(&file->is, file->is.launch->position));
}

// One line of a list of kernels, with what a pattern is matched against.
void lt_recording_list_kernel(FILE *out, const char *symbol, const char *position);

#endif
