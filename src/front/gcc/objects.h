// Finding the programs and libraries that have device code from GCC, which never announce it, and
// registering each as its own twin (image/twin.h).
#ifndef LIGHTER_FRONT_GCC_OBJECTS_H
#define LIGHTER_FRONT_GCC_OBJECTS_H

#include "base/status.h"

// Registers what has been loaded since the last time, unless the code at that address is registered
// already. Stops the program if that fails. The caller holds no lock.
void lt_gcc_objects_catch_up(const void *code);

#endif
