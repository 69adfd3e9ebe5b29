// Loading a library whose constructors have already run in the program.
//
// They run again, since its code may need what they set up, but on a thread whose system calls are
// answered here. What they create, remove, write, print or signal is only pretended, and a file
// that they open for writing is a private copy. Threads and processes that they start inherit that.
// It guards against accidents, not against a library that wants to get out.
#ifndef LIGHTER_WORKER_CONFINEMENT_H
#define LIGHTER_WORKER_CONFINEMENT_H

#include "base/status.h"

// Calls `load` on that thread, and waits for it. Fails where Linux has no way to confine it.
LT_MUST_USE lt_status lt_confinement_run(void (*load)(void *), void *argument);

// Fails if a kernel has written to a private copy, where that would be lost.
LT_MUST_USE lt_status lt_confinement_check_copies(void);

#endif
