// Gives a launch to the simulator, with the device's memory open to it.
//
//   STAND_IN_INTERLEAVE=1   kernels that several threads wait for take turns, team by team
#include "arena.h"
#include "code.h"
#include "simulator/simulator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// The simulator runs one team at a time, so launches take tickets.
static unsigned long next_ticket, served_ticket;
static const core_launch *running;

static void open_memory(const core_launch *launch) {
  running = launch;
  arena_protect(launch->module->base, launch->module->size, PROT_READ | PROT_WRITE | PROT_EXEC);
  memory_open_to(launch->module->device);
  heap_expose(launch->module->device, true);
}

static const core_launch *close_memory(void) {
  heap_expose(running->module->device, false);
  memory_open_to(NULL);
  arena_protect(running->module->base, running->module->size, PROT_NONE);
  return running;
}

static void take_turn(const core_launch *launch) {
  for (unsigned long ticket = next_ticket++; ticket != served_ticket;) core_pause();
  open_memory(launch);
}

static void let_host_run(void) {
  const core_launch *own = close_memory();
  core_pause();
  open_memory(own);
}

static void let_kernels_run(void) {
  let_host_run();
  const core_launch *own = close_memory();
  if (++served_ticket != next_ticket) core_trace("turn", "\"kernel\":\"%s\"", own->name);
  take_turn(own);
}

static bool interleaves;

static void pause_kernel(bool is_between_teams) {
  if (!is_between_teams) step_aside(let_host_run);
  else if (interleaves) step_aside(let_kernels_run);
}

static void *allocate(size_t size) {
  return heap_allocate(running->module->device, size, running->heap_size);
}

static bool release(void *memory) { return heap_release(running->module->device, memory); }

static address_range find(uintptr_t address) {
  if (running->reaches_host_memory) return (address_range){0, UINTPTR_MAX};
  const core_block *block = core_find(address, 1);
  return block ? (address_range){block->address, block->address + block->size} : (address_range){0};
}

static const simulated_driver driver = {allocate, release, find, pause_kernel};

// The GPUs' back ends write the kernels that run constructors and destructors, so the bitcode
// lacks them. NVIDIA's walk arrays that the runtime builds; AMD's linker builds them.
typedef void structor(void);
static struct {
  structor *const *start, *const *end;
} structors;

// These two run on a fibre.
__attribute__((no_sanitize("address", "thread", "undefined"))) static void
construct(const void *parameters) {
  (void)parameters;
  for (structor *const *each = structors.start; each != structors.end;) (*each++)();
}

__attribute__((no_sanitize("address", "thread", "undefined"))) static void
destruct(const void *parameters) {
  (void)parameters;
  for (structor *const *each = structors.end; each != structors.start;) (*--each)();
}

static structor *const *bound(const core_module *module, bool constructs, const char *which) {
  char name[32];
  snprintf(name, sizeof name, "__%s_array_%s", constructs ? "init" : "fini", which);
  const core_block *global = core_module_global(module, name);
  return global ? *(structor *const *const *)global->address : NULL;
}

typedef void entry(const void *parameters);

static entry *find_entry(const core_module *module, const char *name) {
  char own_name[1024];
  snprintf(own_name, sizeof own_name, "gpu.kernel.%s", name);
  const device_code *code = &module->code;
  const Elf64_Sym *symbol = code->object ? core_elf_symbol(code->object, own_name) : NULL;
  if (symbol) return (entry *)code_address(code, symbol);
  bool is_nvidia = !strcmp(name, "nvptx$device$init") || !strcmp(name, "nvptx$device$fini");
  bool is_amd = !strcmp(name, "amdgcn.device.init") || !strcmp(name, "amdgcn.device.fini");
  if (!code->object || (!is_nvidia && !is_amd)) return NULL;
  bool constructs = strstr(name, "init");
  if (is_nvidia) {
    structors.start = bound(module, constructs, "start");
    structors.end = bound(module, constructs, "end");
  } else {
    symbol = core_elf_symbol(code->object, constructs ? "gpu.ctors" : "gpu.dtors");
    if (!symbol) return NULL;
    structors.start = (structor *const *)code_address(code, symbol);
    structors.end = (structor *const *)(code_address(code, symbol) + symbol->st_size);
  }
  return constructs ? construct : destruct;
}

static simulated_end run(const core_launch *launch) {
  const core_module *module = launch->module;
  simulated_launch simulated = {.entry = find_entry(module, launch->name),
                                .parameters = launch->parameters,
                                .parameters_size = launch->parameters_size,
                                .warp_size = launch->warp_size,
                                .static_shared = module->code.shared_size,
                                .dynamic_shared = launch->team_memory,
                                .packet = launch->packet,
                                .hidden = launch->hidden,
                                .driver = &driver};
  if (!simulated.entry)
    return (simulated_end){STOPPED, "there is no code for it; see retarget.py and STAND_IN_CODE"};
  if (simulated.static_shared > MOST_STATIC_SHARED)
    return (simulated_end){STOPPED, "its module has too many shared variables for the simulator"};
  memcpy(simulated.teams, launch->teams, sizeof simulated.teams);
  memcpy(simulated.threads, launch->threads, sizeof simulated.threads);
  arena_bounds(&simulated.reachable.start, &simulated.reachable.end);
  return simulate(&simulated);
}

bool core_run(const core_launch *launch) {
  interleaves = getenv("STAND_IN_INTERLEAVE");
  trace_launch(launch);
  take_turn(launch);
  simulated_end end = run(launch);
  close_memory();
  served_ticket++;
  if (end.kind == FINISHED_WELL) return true;
  // A memory fault is the driver's to report.
  if (end.kind == STOPPED) core_reject("%s: %s", launch->name, end.reason);
  core_trace("fault", "\"kernel\":\"%s\",\"reason\":\"%s\"", launch->name, end.reason);
  return false;
}
