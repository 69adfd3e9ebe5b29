// Kernels that were compiled as for a GPU, which flang does for every device. Such a kernel has no
// call for its teams construct: it expects to be started once for each team, and its num_teams and
// thread_limit clauses reach only the launch.
#ifndef LIGHTER_BACKEND_CPU_GRID_H
#define LIGHTER_BACKEND_CPU_GRID_H

#include "backend/cpu/context.h"

// Calls the kernel once for each team. The caller is the device's initial thread.
void lt_cpu_grid_run(const lt_cpu_launch *launch, const uintptr_t *arguments, size_t count);

#endif
