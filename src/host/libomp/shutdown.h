// The end of libomp's life. Its destructor frees its tables whatever other threads are doing, and
// the loader runs it before Lighter's, since Lighter does not link to it.
#ifndef LIGHTER_HOST_LIBOMP_SHUTDOWN_H
#define LIGHTER_HOST_LIBOMP_SHUTDOWN_H

#include "base/compiler.h"

#include <sys/types.h>

// As `before_shutdown` in host.h.
void lt_libomp_before_shutdown(bool (*settle)(void));

// Removes the file that libomp keeps in /dev/shm, for an end that skips its destructor.
void lt_libomp_remove_registration(pid_t process);

#endif
