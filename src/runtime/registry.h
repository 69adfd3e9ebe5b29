// The registered libraries, and the one lock that guards them, the device list and loaded code.
//
// Constructors register under the dynamic loader's lock, so this lock is never held across a call
// that may take that one: dlopen, dlsym, libomp, or the loading of an image.
#ifndef LIGHTER_RUNTIME_REGISTRY_H
#define LIGHTER_RUNTIME_REGISTRY_H

#include "runtime/library.h"

#include <stdatomic.h>

void lt_registry_lock(void);
void lt_registry_unlock(void);
bool lt_registry_is_held(void); // by this thread

// Changes whenever code comes or goes, so that what was derived from it can be checked cheaply.
extern _Atomic uint64_t lt_registry_generation;

// The rest needs the lock.

// The registry takes over the library, and becomes its first user.
LT_MUST_USE lt_status lt_registry_add(lt_library *library);
void lt_registry_remove(lt_library *library);

lt_library *lt_registry_find(const void *descriptor);

// Libraries in order of registration: the first with a larger serial number, or null.
lt_library *lt_registry_after(uint64_t serial);

#define LT_FOR_EACH_LIBRARY(library, after_serial)                                                 \
  for (lt_library *library = lt_registry_after(after_serial); library;                             \
       (library) = lt_registry_after((library)->serial))

// Frees the library with its last user.
void lt_registry_release(lt_library *library);

#endif
