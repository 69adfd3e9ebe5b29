// The thread that starts and finishes MPI on rank 0, and those that MPI starts. MPI wants one
// thread to do both, but any of the program's may be first to offload, and any may call exit.
#ifndef LIGHTER_BACKEND_CLUSTER_MPI_THREADS_H
#define LIGHTER_BACKEND_CLUSTER_MPI_THREADS_H

#include "base/status.h"

// Around MPI's start, on the thread that asks for it. The second is owed after a failure too.
LT_MUST_USE lt_status lt_mpi_threads_begin(void);
void lt_mpi_threads_end(void);

// Has MPI's main thread take the step, and waits; one call at a time. The caller takes it itself
// where there is no such thread, as on a worker, and from then on if it is inside dlopen: MPI loads
// libraries, which no other thread could.
void lt_mpi_threads_run(void (*step)(void *), void *argument);

// Whether this thread may hold the dynamic loader's lock.
bool lt_is_called_by_loader(void);

// Whether the process's main thread has ended, and only MPI's and `own` others are left. They would
// keep it alive.
bool lt_mpi_threads_are_last(int own);

#endif
