// One library's image on one device.
#ifndef LIGHTER_RUNTIME_LOAD_H
#define LIGHTER_RUNTIME_LOAD_H

#include "runtime/device.h"
#include "runtime/library.h"

typedef struct {
  struct lt_load *load;
  void *kernel;     // null if the image lacks it
  uintptr_t device; // of a variable or function; 0 if the image lacks it
  bool is_installed, binds_host_variable;
} lt_loaded_symbol;

typedef struct lt_load {
  lt_library *library;
  lt_device *device;
  struct lt_load *next; // of the same library
  lt_backend_image *image;
  lt_status failure; // kept for the launch that needs this library
  bool is_started, is_starting;
  lt_loaded_symbol symbols[]; // parallel to the library's
} lt_load;

// Loads the first of the library's images that works, and runs none of its code. The caller is a
// user of the library and holds no lock. Null only when out of memory.
lt_load *lt_load_create(lt_library *library, lt_device *device);

// Runs the image's destructors, once.
void lt_load_stop(lt_load *load);

// Stops and unloads it. It is not installed, and the caller holds no lock.
void lt_load_destroy(lt_load *load);

// Makes its kernels and variables known to the device, and the reverse. Under the registry's lock.
void lt_load_install(lt_load *load);
void lt_load_uninstall(lt_load *load);

// Why a symbol has no kernel.
LT_FAILURE lt_status lt_load_explain(const lt_loaded_symbol *symbol);

#endif
