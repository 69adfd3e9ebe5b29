// A GPU image, loaded. Its variables are device memory with the image's own initial contents. Its
// kernels run in the simulator, from the object FILE.ARCH.code that retarget.py made of its
// bitcode.
//
//   STAND_IN_CODE=FILE:FILE   more files beside which those lie, besides the process's own
#ifndef LIGHTER_TESTS_DRIVERS_CORE_MODULE_H
#define LIGHTER_TESTS_DRIVERS_CORE_MODULE_H

#include "memory.h"

#include <elf.h>

typedef struct core_module core_module;

// How long an ELF file is by its own tables, for a driver that is given no size.
CORE_EXPORT size_t core_elf_size(const void *elf);
// These return null if there is none of that name.
CORE_EXPORT const Elf64_Shdr *core_elf_section(const void *elf, const char *name);
CORE_EXPORT const Elf64_Sym *core_elf_symbol(const void *elf, const char *name);

// Takes a cubin or an AMD code object, and keeps a copy. Each object symbol becomes a global, the
// kernel descriptors (NAME.kd) too. Whether the image fits the device is the driver's to judge.
CORE_EXPORT core_module *core_module_load(core_device *device, const void *elf, size_t size);
CORE_EXPORT void core_module_unload(core_module *module);
CORE_EXPORT const void *core_module_image(const core_module *module);
CORE_EXPORT core_block *core_module_global(const core_module *module, const char *name); // or null

typedef struct {
  core_module *module;
  const char *name; // without .kd
  uint32_t teams[3], threads[3];
  uint32_t team_memory;   // the dynamic part
  const void *parameters; // the explicit ones alone
  size_t parameters_size;
  uint32_t warp_size;
  size_t heap_size;         // for the driver's malloc, which only NVIDIA has
  bool reaches_host_memory; // all of it, and not only what is pinned
  const void *packet;       // on AMD alone
  const void *hidden;       // the same: the arguments after the explicit ones
  unsigned queue;           // in the trace: any number that tells streams apart
} core_launch;

// Traces the launch and runs it to its end, the kernels that run constructors and destructors
// included. False if it fails. It pauses while another kernel runs, and while its own threads spin.
CORE_EXPORT bool core_run(const core_launch *launch);

#endif
