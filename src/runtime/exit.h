// The end of the process.
//
// Compiled code unregisters in the same way at exit as at dlclose, and at exit it does so before
// destructor functions run and whatever other threads are doing. So the runtime learns of an exit
// first, keeps everything loaded, and stops its devices only just before libomp shuts down,
// or a GPU's driver does.
#ifndef LIGHTER_RUNTIME_EXIT_H
#define LIGHTER_RUNTIME_EXIT_H

#include "base/compiler.h"

// None of these may be called with the registry's lock held.

bool lt_exit_has_begun(void);

void lt_exit_note_registration(const void *descriptor);

// In the child of a fork.
void lt_exit_note_fork(void);

// Puts an exit handler ahead of those of all libraries registered so far.
void lt_exit_watch(void);

// Takes that handler off the list, which would otherwise grow with every dlopen.
void lt_exit_unwatch(void);

#endif
