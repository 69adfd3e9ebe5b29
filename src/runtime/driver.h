// Loading a GPU's driver so that it outlasts the program's exit handlers.
//
// A driver shuts down in an exit handler, which it registers when it starts. Starting it from a
// constructor would put that handler last, but takes long and cannot be undone for the child of a
// fork. So the driver is only loaded then, and the handlers that it registers later are held back
// until the loader ends its library.
#ifndef LIGHTER_RUNTIME_DRIVER_H
#define LIGHTER_RUNTIME_DRIVER_H

#include "backend/backend.h"
#include "runtime/library.h"

// The C library's side of the C++ ABI.
extern int __cxa_atexit(void (*handler)(void *), void *argument, void *owner);
extern void __cxa_finalize(void *owner);

// Set as the runtime loads. It is called with the entry of lt_backends, once or twice.
extern void (*lt_driver_before_shutdown)(void *listed);

// These take the loader's lock, so the registry's is not held. Threads may race.

// As a library registers, and so before its global objects are made.
void lt_drivers_preload(const lt_library *library);

// For an entry of lt_backends. `*is_absent` tells that it needs a driver, and the machine has none.
LT_MUST_USE lt_status lt_driver_load(const lt_backend *listed, bool *is_absent);

#endif
