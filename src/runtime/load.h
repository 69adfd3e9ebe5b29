// One library's image on one device.
#ifndef LIGHTER_RUNTIME_LOAD_H
#define LIGHTER_RUNTIME_LOAD_H

#include "runtime/device.h"
#include "runtime/library.h"

typedef struct lt_loaded_symbol {
  struct lt_load *load;
  struct lt_loaded_symbol *next_twin, *previous_twin; // a ring of the kernels with one region id
  void *kernel;                                       // null if the image lacks it
  uintptr_t device; // of a variable or function; 0 if the image lacks it
  bool is_installed, binds_host_variable;
} lt_loaded_symbol;

typedef struct lt_load {
  lt_library *library;
  lt_device *device;
  struct lt_load *next; // of the same library
  lt_backend_image *image;
  lt_status failure; // kept for the launch that needs this library
  bool is_misfit;    // the failure is that none of its images is for this device
  bool is_started, is_starting;
  lt_observed_image observed; // its id is 0 unless observers were told of it
  lt_image_extras extras;
  lt_loaded_symbol symbols[]; // parallel to the library's
} lt_load;

// Loads the best of the library's images that works, and runs none of its code. The caller is a
// user of the library and holds no lock. Null only when out of memory.
lt_load *lt_load_create(lt_library *library, lt_device *device);

// Runs the image's constructors. The caller holds no lock.
LT_MUST_USE lt_status lt_load_start(lt_load *load);

// Runs the image's destructors, once.
void lt_load_stop(lt_load *load);

// Stops and unloads it. It is not installed, and the caller holds no lock.
void lt_load_destroy(lt_load *load);

#endif
