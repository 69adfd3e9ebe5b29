// How many threads a teams construct gets. OpenMP leaves that to the implementation.
//
// Kernels that run at the same time share the cores instead of each taking all of them. And a loop
// that has been taking less time than it costs to wake a team runs on the launching thread alone.
// OMP_DYNAMIC=false turns both off.
#ifndef LIGHTER_BACKEND_CPU_WIDTH_H
#define LIGHTER_BACKEND_CPU_WIDTH_H

#include "backend/cpu/context.h"
#include "base/machine.h"

typedef struct {
  int threads;
  bool is_counted, is_short;
  uint64_t start;
} lt_cpu_share;

static inline uint64_t lt_cpu_cycles(void) { return lt_machine_cycles(); }

// `launch` is null for a construct that is not the kernel's own. `now` is in cycles.
lt_cpu_share lt_cpu_share_take(const lt_cpu_launch *launch, int threads, uint64_t now);
void lt_cpu_share_return(const lt_cpu_launch *launch, lt_cpu_share share, uint64_t now);

// In the child of a fork, where the other kernels are gone.
void lt_cpu_shares_forget(void);

#endif
