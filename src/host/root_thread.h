// Threads that libomp sees as initial threads, for parallel regions that cannot start where they
// were met. libomp would serialise a region inside the host's team, and hangs if one of its
// helper threads for nowait leads a team.
#ifndef LIGHTER_HOST_ROOT_THREAD_H
#define LIGHTER_HOST_ROOT_THREAD_H

#include "base/compiler.h"

// Runs the job on an idle root thread, or a new one, and waits. False if none could be started.
bool lt_root_thread_run(void (*job)(void *), void *argument);

// In the child of a fork, where the threads are gone.
void lt_root_threads_forget(void);

#endif
