// The end of the process.
//
// Compiled code unregisters in the same way at exit as at dlclose, and at exit it does so before
// destructor functions run and whatever other threads are doing. So the runtime learns of an exit
// first, keeps everything loaded, and stops its devices only just before libomp shuts down,
// or a GPU's driver does.
#ifndef LIGHTER_RUNTIME_EXIT_H
#define LIGHTER_RUNTIME_EXIT_H

#include "base/compiler.h"

// The C library's side of the C++ ABI.
extern int __cxa_atexit(void (*handler)(void *), void *argument, void *owner);
extern void __cxa_finalize(void *owner);

// None of these may be called with the registry's lock held.

bool lt_exit_has_begun(void);

void lt_exit_note_registration(const void *descriptor);

// In the child of a fork.
void lt_exit_note_fork(void);

// Puts an exit handler ahead of those of all libraries registered so far.
void lt_exit_watch(void);

// Takes that handler off the list, which would otherwise grow with every dlopen.
void lt_exit_unwatch(void);

// An exit handler, for an entry of lt_backends whose driver may shut down next: finishes deferred
// work and runs the destructors on its devices. They stay usable for as long as the driver is.
void lt_exit_leave_driver(void *listed);

#endif
