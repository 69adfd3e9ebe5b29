// The threads that MPI starts, which would keep a process alive after the program's last one.
#ifndef LIGHTER_BACKEND_CLUSTER_MPI_THREADS_H
#define LIGHTER_BACKEND_CLUSTER_MPI_THREADS_H

#include "base/compiler.h"

// Around MPI's start, on the thread that makes it.
void lt_mpi_threads_begin(void);
void lt_mpi_threads_end(void);

// Whether the main thread has ended, and only MPI's and `own` others are left.
bool lt_mpi_threads_are_last(int own);

#endif
