// Threads that libomp sees as initial threads, for work that cannot run where it was met: a
// parallel region inside the host's own team, a target task, or any region on one of libomp's
// helper threads.
#ifndef LIGHTER_HOST_ROOT_THREAD_H
#define LIGHTER_HOST_ROOT_THREAD_H

#include "base/compiler.h"

// Whether this is one of the threads on which libomp runs nowait constructs. Other threads read
// their team while they make tasks for them, so they must never enter a region, even of one thread.
bool lt_host_is_helper_thread(void);

// Runs the job on an idle root thread, or a new one, and waits. False, with errno, if none
// could be started.
bool lt_root_thread_run(void (*job)(void *), void *argument);

// Whether the caller runs such a job, and so a part of a kernel.
bool lt_root_thread_is_awaited(void);

// As lt_root_thread_run, without waiting.
bool lt_root_thread_start(void (*job)(void *), void *argument);

// Before a hard pause of the host, which libomp cannot complete while other initial threads live.
void lt_root_threads_end(void);

// In the child of a fork, where the threads are gone.
void lt_root_threads_forget(void);

#endif
