// What one executable or shared library registers: its device images and their symbols.
#ifndef LIGHTER_RUNTIME_LIBRARY_H
#define LIGHTER_RUNTIME_LIBRARY_H

#include "base/vector.h"
#include "image/image.h"

typedef enum {
  LT_SYMBOL_KERNEL,    // `host` is the region id
  LT_SYMBOL_VARIABLE,  // declare target enter
  LT_SYMBOL_LINK,      // a cell that is attached to a declare target link variable
  LT_SYMBOL_REFERENCE, // a cell that points at the host's variable, under unified shared memory
  LT_SYMBOL_FUNCTION,  // declare target indirect; the image has a cell with the device's address
} lt_symbol_kind;

typedef struct {
  lt_symbol_kind kind;
  uintptr_t host;
  size_t size;
  const char *name;
  uintptr_t host_value; // of a cell
} lt_symbol;

enum { LT_REQUIRES_SHARED_MEMORY = 0x8 };

typedef struct lt_library {
  const void *descriptor;
  uint64_t requirements;
  LT_VECTOR(lt_symbol) symbols; // with copies of their names, which a dlclose cannot take away
  LT_VECTOR(lt_image) images;   // to be read only while it is registered, under the registry's lock
  lt_status unusable_image;     // why the first image that could not be opened was left out

  // Guarded by the registry's lock.
  uint64_t serial;
  int registrations, users;
  struct lt_load *loads;
} lt_library;

// Null when out of memory.
lt_library *lt_library_create(const void *descriptor);
void lt_library_destroy(lt_library *library);

// A damaged image is no failure here: another one may serve.
LT_MUST_USE lt_status lt_library_add_image(lt_library *library, const void *bytes, size_t size);
LT_MUST_USE lt_status lt_library_add_symbol(lt_library *library, lt_symbol symbol);

bool lt_library_runs_on(const lt_library *library, lt_target device);

// Says what the library holds instead of an image that can run.
LT_FAILURE lt_status lt_library_explain_misfit(const lt_library *library);

#endif
