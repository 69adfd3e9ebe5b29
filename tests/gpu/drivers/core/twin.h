// The x86-64 image that stands for a GPU's. The dynamic loader would run its constructors, bind it
// to libomp and need its pages readable, so the core lays it out by itself.
#ifndef LIGHTER_TESTS_DRIVERS_CORE_TWIN_H
#define LIGHTER_TESTS_DRIVERS_CORE_TWIN_H

#include "symbols.h"

struct core_module {
  core_device *device;
  void *image;
  const void *twin; // null if none was found
  uintptr_t base;   // of the twin; the globals that it lacks follow it
  size_t size;
  core_block **globals;
  size_t global_count;
  size_t heap_used;
};

// The twin that shares a kernel or variable with this image, or null.
const void *twin_find(const void *image);
size_t twin_size(const void *twin);
void twin_place(const void *twin, uintptr_t base);
void twin_relocate(const void *twin, uintptr_t base);

// What a twin gets for a name that it imports.
void *import_named(const char *name);

#endif
