// The x86-64 object that retarget.py made from the bitcode of a GPU's image. The dynamic loader
// would need its pages readable, so the core lays it out by itself.
#ifndef LIGHTER_TESTS_DRIVERS_CORE_CODE_H
#define LIGHTER_TESTS_DRIVERS_CORE_CODE_H

#include "symbols.h"

typedef struct {
  const void *object; // null if none was found
  uintptr_t *places;  // of its sections: offsets, and once it is placed, addresses
  size_t size, shared_size;
  uintptr_t stubs; // likewise, for imports that have no answer
} device_code;

struct core_module {
  core_device *device;
  void *image;
  device_code code;
  uintptr_t base; // of the code; the globals that it lacks follow it
  size_t size;
  core_block **globals;
  size_t global_count;
};

// Finds the object whose symbols are most like the image's. The caller frees `places`.
device_code code_find(const void *image, size_t size);
void code_place(device_code *code, uintptr_t base);
void code_relocate(const device_code *code);
uintptr_t code_address(const device_code *code, const Elf64_Sym *symbol);

// In launch_trace.c.
void trace_launch(const core_launch *launch);

#endif
