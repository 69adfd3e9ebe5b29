// Ending the process without losing what the program has buffered.
#ifndef LIGHTER_BASE_FLUSH_H
#define LIGHTER_BASE_FLUSH_H

#include "base/compiler.h"

// Flushes the C streams that no other thread is using just now.
void lt_flush_streams(void);

// For a process that is about to end by _exit or a signal, also from a signal handler. Flushes C's
// streams and C++'s standard ones, and closes Fortran's units and C++'s static files, but runs none
// of the program's code. It gives up on what hangs or crashes. From here on, another thread that
// crashes just stops.
void lt_flush_before_death(void);

// An exit handler that only closes files. lt_flush_before_death calls those that have been added,
// for as long as their `owner`, as in __cxa_atexit, is loaded.
typedef void lt_closer(void *argument);
void lt_flush_add_closer(lt_closer *close, void *argument, void *owner);

// Whether the object with this code has added one that takes no argument, or cannot be found.
bool lt_flush_has_closer_beside(const void *code);

// As on a CPU device, a kernel that calls exit in a worker ends the program. One thread does that
// and the others stop here. It returns only to that thread, when an exit handler comes here again.
void lt_follow_exit(int status);

#endif
