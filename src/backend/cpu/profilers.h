// Tools that read a kernel's names and lines from the file that it was loaded from, and so cannot
// use a memory file: perf, after the process has ended, and Valgrind, as the file is mapped.
#ifndef LIGHTER_BACKEND_CPU_PROFILERS_H
#define LIGHTER_BACKEND_CPU_PROFILERS_H

#include "base/compiler.h"

#include <limits.h>

typedef struct {
  char folder[PATH_MAX]; // which exists
  bool is_kept;          // else it is removed once it is loaded
} lt_image_file_place;

// False if no such tool is watching.
bool lt_cpu_place_image_file(lt_image_file_place *place);

#endif
