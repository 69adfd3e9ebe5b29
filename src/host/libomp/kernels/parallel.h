// The parallel construct inside a kernel.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_PARALLEL_H
#define LIGHTER_HOST_LIBOMP_KERNELS_PARALLEL_H

#include "host/libomp/kernels/context.h"

// libomp combines the values of a team up to this size in the order in which its threads arrive.
enum { LT_CPU_SMALL_TEAM = 4 };

// Where the threads of such a team show each other their values instead.
typedef struct lt_cpu_partials {
  void *values[LT_CPU_SMALL_TEAM];
} lt_cpu_partials;

// The threads that a parallel region gets here. `requested` is 0 without a clause.
//
// A team's thread limit leaves room for a modest num_threads clause. A larger one was meant for a
// GPU, and cutting it down to that limit would still crowd the cores. So until the team has seen
// its limit or used it, such a clause lowers the limit to the team's share of the cores.
int lt_cpu_parallel_width(int requested);

// With the pending clauses.
void lt_cpu_parallel(const lt_cpu_region *region);

// Stand-in for __kmpc_fork_call. Both conventions pass fixed arguments as they do variable ones,
// and those beyond `count` are only passed on.
void lt_cpu_fork_call(const lt_ident *ident, int32_t count, lt_microtask *microtask, uintptr_t a,
                      uintptr_t b, uintptr_t c, ...);

// Stand-in for __kmpc_barrier.
void lt_cpu_barrier(const lt_ident *ident, int32_t thread);

// Stand-ins for __kmpc_serialized_parallel and its end.
void lt_cpu_serialized_begin(const lt_ident *ident, int32_t thread);
void lt_cpu_serialized_end(const lt_ident *ident, int32_t thread);

// For the inner half of `distribute parallel for`, clang passes the bounds of the team's chunk as
// the first two captures. So a region whose captures differ from a loop's bounds is of another
// kind.
static inline uint64_t lt_cpu_bounds(uint64_t lower, uint64_t upper) {
  return (uint32_t)lower | upper << 32;
}

#endif
