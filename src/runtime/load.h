// Loading, starting and unloading one library's image on one device.
#ifndef LIGHTER_RUNTIME_LOAD_H
#define LIGHTER_RUNTIME_LOAD_H

#include "runtime/loaded.h"

// The caller of each of these holds no lock.

// Loads the best of the library's images that works, and runs none of its code. The caller has
// counted it among the library's users. Null only when out of memory.
lt_load *lt_load_create(lt_library *library, lt_device *device);

// Runs the image's constructors.
LT_MUST_USE lt_status lt_load_start(lt_load *load);

// Runs the image's destructors, once.
void lt_load_stop(lt_load *load);

// It is stopped, and no other load needs it.
void lt_load_destroy(lt_load *load);

#endif
