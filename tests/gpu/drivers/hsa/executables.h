// Executables, and the symbols of the code objects that they have loaded.
#ifndef LIGHTER_TESTS_HSA_EXECUTABLES_H
#define LIGHTER_TESTS_HSA_EXECUTABLES_H

#include "code_objects.h"
#include "core/module.h"
#include "machine.h"
#include "metadata.h"

// What a symbol named KERNEL.kd holds.
typedef struct {
  uint32_t group_size, private_size, arguments_size;
  unsigned char for_hardware[44];
  uint16_t properties;
  unsigned char reserved[6];
} kernel_descriptor;

typedef struct symbol {
  uint64_t handle;
  const struct executable *owner;
  const agent *gpu;
  core_module *module;
  const char *name;
  uintptr_t address;
  size_t size;
  char *kernel_name; // null for a variable, which has no use for the next two either
  kernel_descriptor descriptor;
  kernel_metadata metadata;
  struct symbol *next;
} symbol;

typedef struct loaded_code {
  code_object *code;
  const agent *gpu;
  core_module *module;
  struct loaded_code *next;
} loaded_code;

typedef struct executable {
  bool is_frozen;
  loaded_code *loaded;
  symbol *symbols;
  struct executable *next;
} executable;

hsa_status_t add_symbols(executable *owner, const loaded_code *loaded);
const symbol *find_kernel(uint64_t kernel_object); // null unless a frozen executable has it

static inline bool uses_dynamic_stack(const symbol *kernel) {
  return kernel->descriptor.properties >> 11 & 1;
}

static inline uint32_t argument_alignment(const symbol *kernel) {
  return kernel->metadata.segment_alignment > 16 ? (uint32_t)kernel->metadata.segment_alignment
                                                 : 16;
}

#endif
