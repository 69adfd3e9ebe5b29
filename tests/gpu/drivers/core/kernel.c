#include "kernel.h"

#include "arena.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { IN_REGISTERS = 6, FAULTS = 4 };
static const int fault_signals[FAULTS] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};

running_kernel kernel;
static _Thread_local sigjmp_buf *escape;

_Noreturn void kernel_fault(void) { siglongjmp(*escape, 1); }

static void on_fault(int number) {
  if (escape) kernel_fault();
  signal(number, SIG_DFL); // a host thread's own fault, which now happens again
}

// A large structure is passed on the stack, just where further arguments would be.
typedef struct {
  uintptr_t words[MOST_PARAMETERS - IN_REGISTERS];
} on_stack;

// The twin's functions have many types, and none is this one.
__attribute__((no_sanitize("undefined"))) void
kernel_call(uintptr_t function, const uintptr_t arguments[MOST_PARAMETERS]) {
  typedef void any(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, on_stack);
  on_stack rest;
  memcpy(&rest, arguments + IN_REGISTERS, sizeof rest);
  ((any *)function)(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                    arguments[5], rest);
}

typedef struct {
  const uintptr_t *start, *end;
} function_list;

static const uintptr_t *bound(const core_module *module, const char *array, const char *which) {
  char name[32];
  snprintf(name, sizeof name, "__%s_array_%s", array, which);
  const core_block *global = core_module_global(module, name);
  return global ? *(const uintptr_t *const *)global->address : NULL;
}

static function_list linked_list(const core_module *module, const char *name) {
  const Elf64_Shdr *section = core_elf_section(module->twin, name);
  if (!section) return (function_list){0};
  const uintptr_t *start = (const uintptr_t *)(module->base + section->sh_addr);
  size_t count = section->sh_size / sizeof *start;
  return (function_list){start, start + count};
}

// NVIDIA's two kernels walk arrays that the runtime builds; AMD's linker builds them.
static bool run_structors(const core_module *module, const char *name) {
  bool is_nvidia = !strcmp(name, "nvptx$device$init") || !strcmp(name, "nvptx$device$fini");
  bool is_amd = !strcmp(name, "amdgcn.device.init") || !strcmp(name, "amdgcn.device.fini");
  if (!is_nvidia && !is_amd) return false;
  const char *array = name + strlen(name) - strlen("init");
  bool constructs = strcmp(array, "init") == 0;
  function_list list =
      is_amd ? linked_list(module, constructs ? ".init_array" : ".fini_array")
             : (function_list){bound(module, array, "start"), bound(module, array, "end")};
  if (!list.start || !list.end) return list.start == list.end;
  while (list.start != list.end)
    kernel_call(constructs ? *list.start++ : *--list.end, (uintptr_t[MOST_PARAMETERS]){0});
  return true;
}

// As on a GPU, every team enters the kernel; in a bare one, every thread does.
static void run_grid(const core_launch *launch) {
  core_module *module = launch->module;
  uint32_t block = launch->threads[0] * launch->threads[1] * launch->threads[2];
  uint32_t warp = module->device->warp_size;
  kernel.team_count = launch->teams[0] * launch->teams[1] * launch->teams[2];
  kernel.thread_limit = kernel.mode != MODE_GENERIC ? block : block > warp ? block - warp : 1;
  kernel.thread_count = kernel.mode == MODE_BARE ? block : 1;
  const Elf64_Sym *entry = core_elf_symbol(module->twin, launch->name);
  uintptr_t arguments[MOST_PARAMETERS] = {0};
  if (launch->parameters_size) memcpy(arguments, launch->parameters, launch->parameters_size);
  for (kernel.team = 0; kernel.team < kernel.team_count; kernel.team++)
    for (kernel.thread = 0; kernel.thread < kernel.thread_count; kernel.thread++) {
      if (entry) kernel_call(module->base + entry->st_value, arguments);
      else if (!run_structors(module, launch->name)) {
        core_reject("%s has no twin", launch->name);
        kernel_fault();
      }
    }
}

static bool run_catching_faults(const core_launch *launch) {
  struct sigaction catching = {.sa_handler = on_fault}, before[FAULTS];
  for (int i = 0; i < FAULTS; i++) sigaction(fault_signals[i], &catching, &before[i]);
  sigjmp_buf here;
  escape = &here;
  volatile bool finished = false;
  if (sigsetjmp(here, 1) == 0) {
    run_grid(launch);
    finished = true;
  }
  escape = NULL;
  for (int i = 0; i < FAULTS; i++) sigaction(fault_signals[i], &before[i], NULL);
  return finished;
}

bool core_run(const core_launch *launch) {
  core_module *module = launch->module;
  kernel = (running_kernel){.launch = launch};
  if (!kernel_read_environments()) return false;
  if (!module->twin || launch->parameters_size > MOST_PARAMETERS * sizeof(uintptr_t)) {
    core_reject("%s has no twin that can be called", launch->name);
    return false;
  }
  // It ends at a guard page, to within its alignment.
  size_t team_room = ((size_t)launch->team_memory + 15) / 16 * 16;
  size_t team_pages = (team_room + 4095) / 4096 * 4096;
  uintptr_t team_memory = arena_take(team_pages);
  arena_protect(team_memory, team_pages, PROT_READ | PROT_WRITE);
  kernel.team_memory = (void *)(team_memory + team_pages - team_room);

  arena_protect(module->base, module->size, PROT_READ | PROT_WRITE | PROT_EXEC);
  memory_open_to(module->device);
  bool finished = run_catching_faults(launch);
  memory_open_to(NULL);
  arena_protect(module->base, module->size, PROT_NONE);
  if (team_pages) arena_discard(team_memory, team_pages);
  if (!finished) core_trace("fault", "\"kernel\":\"%s\"", launch->name);
  return finished;
}
