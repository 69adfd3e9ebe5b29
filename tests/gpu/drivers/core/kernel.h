// The kernel that runs now. Its teams take turns, and so do the threads of each.
#ifndef LIGHTER_TESTS_DRIVERS_CORE_KERNEL_H
#define LIGHTER_TESTS_DRIVERS_CORE_KERNEL_H

#include "twin.h"

enum { MODE_BARE, MODE_GENERIC, MOST_PARAMETERS = 64 };

// As LLVM's device runtime declares it. Up to clang 16 only the first four fields exist.
typedef struct {
  uint32_t debug, device_count, device_number, team_memory;
  uint64_t clock_rate;
  uintptr_t indirect_table;
  uint64_t indirect_count, resident_warps;
} device_environment;

typedef struct {
  const core_launch *launch;
  device_environment environment;
  int mode;
  void *team_memory;
  uint32_t team, team_count;
  uint32_t thread, thread_count, thread_limit, threads_asked;
  int level;
} running_kernel;

extern running_kernel kernel;

// Fills in the mode and the environment, and traces the launch. False if a real kernel would go
// wrong on what the runtime prepared.
bool kernel_read_environments(void);

void kernel_call(uintptr_t function, const uintptr_t arguments[MOST_PARAMETERS]);
_Noreturn void kernel_fault(void);

// The twin's calls into libomp that start threads and share out loops; null for other names.
void *parallel_import_named(const char *name);

typedef struct {
  const char *name;
  void (*function)(void);
} import;
#define IMPORT(name, function) {name, (void (*)(void))(function)}

#endif
