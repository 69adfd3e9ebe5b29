// The routines that a GPU's own runtime would give a kernel, answered from what the host wrote.
#include "kernel.h"

#include <string.h>

enum { HEAP_ALIGNMENT = 16 };

static int team_number(void) { return (int)kernel.team; }
static int team_count(void) { return (int)kernel.team_count; }
static int thread_number(void) { return (int)kernel.thread; }
static int thread_count(void) { return (int)kernel.thread_count; }
static int thread_limit(void) { return (int)kernel.thread_limit; }
static int level(void) { return kernel.level; }
static int device_number(void) { return (int)kernel.environment.device_number; }
static int device_count(void) { return (int)kernel.environment.device_count; }
static int is_initial_device(void) { return 0; }
static void *team_memory(void) { return kernel.team_memory; }

// The real one searches by halves too, so a table out of order fails here as well.
static uintptr_t look_up_function(uintptr_t host) {
  const uintptr_t (*pairs)[2] = (const void *)kernel.environment.indirect_table;
  for (size_t low = 0, high = kernel.environment.indirect_count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (pairs[middle][0] == host) return pairs[middle][1];
    if (pairs[middle][0] < host) low = middle + 1;
    else high = middle;
  }
  return host;
}

static uintptr_t allocate(size_t size) {
  core_module *module = kernel.launch->module;
  if (!module->device->heap_is_in_image) {
    const core_block *block = core_allocate(module->device, CORE_DEVICE, size, HEAP_ALIGNMENT);
    return block ? block->address : 0;
  }
  const core_block *global = core_module_global(module, "__omp_rtl_device_memory_pool");
  if (!global) return 0;
  const uintptr_t *pool = (const uintptr_t *)global->address;
  size_t offset = module->heap_used;
  module->heap_used += (size + HEAP_ALIGNMENT - 1) / HEAP_ALIGNMENT * HEAP_ALIGNMENT;
  return module->heap_used <= pool[1] ? pool[0] + offset : 0;
}

static void release(uintptr_t address) {
  if (!address || kernel.launch->module->device->heap_is_in_image) return;
  core_block *block = core_find(address, 1);
  if (!block || block->address != address) kernel_fault();
  core_release(block);
}

static void unanswered(void) {
  core_reject("%s calls a routine that twins lack", kernel.launch->name);
  kernel_fault();
}

static const import imports[] = {
    IMPORT("omp_get_team_num", team_number),
    IMPORT("omp_get_num_teams", team_count),
    IMPORT("omp_get_thread_num", thread_number),
    IMPORT("omp_get_num_threads", thread_count),
    IMPORT("omp_get_max_threads", thread_limit),
    IMPORT("omp_get_thread_limit", thread_limit),
    IMPORT("omp_get_level", level),
    IMPORT("omp_get_device_num", device_number),
    IMPORT("omp_get_num_devices", device_count),
    IMPORT("omp_get_initial_device", device_count),
    IMPORT("omp_is_initial_device", is_initial_device),
    IMPORT("llvm_omp_target_dynamic_shared_alloc", team_memory),
    IMPORT("__llvm_omp_indirect_call_lookup", look_up_function),
    IMPORT("malloc", allocate),
    IMPORT("free", release),
    IMPORT("__cxa_atexit", unanswered),
    IMPORT("__cxa_finalize", NULL),
};

void *import_named(const char *name) {
  for (size_t i = 0; i < sizeof imports / sizeof *imports; i++)
    if (strcmp(imports[i].name, name) == 0) return (void *)imports[i].function;
  void *parallel = parallel_import_named(name);
  if (parallel) return parallel;
  if (strncmp(name, "__kmpc_", 7) == 0 || strncmp(name, "omp_", 4) == 0) return (void *)unanswered;
  return core_find_symbol(name);
}
