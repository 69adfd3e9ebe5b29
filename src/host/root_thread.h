// Threads that the host's runtime sees as initial threads, for work that cannot run where it was
// met: a parallel region inside the host's own team, a target task, or any region on one of that
// runtime's helper threads.
#ifndef LIGHTER_HOST_ROOT_THREAD_H
#define LIGHTER_HOST_ROOT_THREAD_H

#include "base/compiler.h"

// The caller exists for Lighter's sake and never ends, like a root thread or a worker in a kernel's
// team. Such threads must not keep alive a process whose main thread has called pthread_exit and
// whose other threads have ended. It may say so any number of times.
void lt_own_threads_join(void);

// Runs the job on an idle root thread, or a new one, and waits. False, with errno, if none
// could be started.
bool lt_root_thread_run(void (*job)(void *), void *argument);

// Whether the caller runs such a job, and so a part of a kernel.
bool lt_root_thread_is_awaited(void);

// As lt_root_thread_run, without waiting.
bool lt_root_thread_start(void (*job)(void *), void *argument);

// Before a hard pause of the host, which cannot complete while other initial threads live.
void lt_root_threads_end(void);

// In the child of a fork, where the threads are gone.
void lt_root_threads_forget(void);

#endif
