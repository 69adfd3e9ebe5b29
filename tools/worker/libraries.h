// The program's libraries, which its CPU images need in the worker too.
#ifndef LIGHTER_WORKER_LIBRARIES_H
#define LIGHTER_WORKER_LIBRARIES_H

#include "base/status.h"

// One that is missing is no failure: loading the image says what that lacks.
LT_MUST_USE lt_status lt_libraries_open(const char *path);

// Keeps the OpenMP runtimes that come with them from doing what is the program's to do.
// False when out of memory.
LT_MUST_USE bool lt_libraries_subdue(void);

#endif
