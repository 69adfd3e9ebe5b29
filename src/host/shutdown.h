// The end of libomp's life. Its destructor frees its tables whatever other threads are doing, and
// the loader runs it before Lighter's, since Lighter does not link to it.
#ifndef LIGHTER_HOST_SHUTDOWN_H
#define LIGHTER_HOST_SHUTDOWN_H

#include "base/compiler.h"

#include <sys/types.h>

// Has `settle` called just before libomp's destructor, and so after those of the program and its
// OpenMP libraries. If it returns false, threads are still at work and libomp is left standing.
// Call once, during exit. Does nothing if there is no libomp.
void lt_host_before_shutdown(bool (*settle)(void));

// Removes the file that libomp keeps in /dev/shm, for an end that skips its destructor.
void lt_host_remove_registration(pid_t process);

#endif
