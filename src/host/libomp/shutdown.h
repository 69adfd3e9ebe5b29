// The end of libomp's life. Lighter writes itself into libomp's list of destructors, for two
// reasons.
//
// libomp's destructor must be skipped while threads are at work. It waits for ever for a helper
// thread that has called exit, and frees its tables under the others. No order of linking, exit
// handler or priority can skip it, and _exit would skip the other libraries' destructors too.
//
// And the devices must stop between the program's destructors, which may offload, and libomp's.
// The loader runs exit handlers before the former, and Lighter's destructor after the latter:
// programs list libomp first, and Lighter cannot link to it. A priority counts within one file
// only.
#ifndef LIGHTER_HOST_LIBOMP_SHUTDOWN_H
#define LIGHTER_HOST_LIBOMP_SHUTDOWN_H

#include "base/compiler.h"

#include <sys/types.h>

// As `before_shutdown` in host.h.
void lt_libomp_before_shutdown(bool (*settle)(void));

// Removes the file that libomp keeps in /dev/shm, for an end that skips its destructor.
void lt_libomp_remove_registration(pid_t process);

#endif
