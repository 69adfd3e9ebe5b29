// The libraries that a CPU image needs. The program may have found them in ways that a worker
// cannot repeat, such as by its RPATH, so the worker is told their files.
#ifndef LIGHTER_BACKEND_REMOTE_LIBRARIES_H
#define LIGHTER_BACKEND_REMOTE_LIBRARIES_H

#include "image/elf.h"

// Visits those that this process has loaded, some more than once. Takes the loader's lock.
void lt_remote_libraries_of(const lt_elf *image, void (*visit)(const char *path, void *argument),
                            void *argument);

// False for those of the system and of OpenMP, whose constructors touch nothing outside.
bool lt_remote_library_is_programs(const char *path);

// An image lists all that its program was linked with. If it uses none of the program's own, this
// strikes those from its list, in place. One that it does use may count on any of the others.
void lt_remote_libraries_drop_unused(const lt_elf *copy);

// Refuses an image that needs a library which no worker can load.
LT_MUST_USE lt_status lt_remote_libraries_check(const lt_elf *image);

LT_FAILURE lt_status lt_remote_refuse_sanitizer(void);

#endif
