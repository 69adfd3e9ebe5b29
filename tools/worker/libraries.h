// The program's libraries, which its CPU images need in the worker too.
#ifndef LIGHTER_WORKER_LIBRARIES_H
#define LIGHTER_WORKER_LIBRARIES_H

#include "base/object.h"

// One that is missing is no failure: loading the image says what that lacks. The constructors of
// the program's own are confined.
LT_MUST_USE lt_status lt_libraries_open(const char *path, bool is_programs);

// In the program its own libraries come before the system's, and here after them. So this leads an
// object's uses of a name that both have, such as `step` or `y0`, to the program's.
LT_MUST_USE lt_status lt_libraries_rebind(const lt_object *user);

// Optional: called after one of the program's own has run its constructors.
extern void (*lt_libraries_after_load)(void);

// Keeps the OpenMP runtimes that come with them from doing what is the program's to do.
// False when out of memory.
LT_MUST_USE bool lt_libraries_subdue(void);

#endif
