// Loops with a static schedule, shared between a kernel's teams or a team's threads. libomp knows
// nothing of these teams, and takes longer over a short loop's bounds than the loop itself does.
#ifndef LIGHTER_BACKEND_CPU_LOOP_H
#define LIGHTER_BACKEND_CPU_LOOP_H

#include "host/libomp.h"

typedef struct {
  uint64_t first, count;
} lt_cpu_span;

// One sharer's contiguous part of the iterations. The parts differ in length by at most 1.
static inline lt_cpu_span lt_cpu_block_of(uint64_t iterations, uint64_t sharers, uint64_t own) {
  uint64_t each = iterations / sharers, longer = iterations % sharers;
  return (lt_cpu_span){own * each + LT_MIN(own, longer), each + (own < longer)};
}

// Stand-ins for __kmpc_for_static_init_* and __kmpc_for_static_fini.
#define LT_CPU_STATIC_INIT(suffix, Index, Step)                                                    \
  void lt_cpu_static_init_##suffix(const lt_ident *ident, int32_t thread, int32_t schedule,        \
                                   int32_t *has_last, Index *lower, Index *upper, Step *stride,    \
                                   Step step, Step chunk)
LT_CPU_STATIC_INIT(4, int32_t, int32_t);
LT_CPU_STATIC_INIT(4u, uint32_t, int32_t);
LT_CPU_STATIC_INIT(8, int64_t, int64_t);
LT_CPU_STATIC_INIT(8u, uint64_t, int64_t);

void lt_cpu_static_fini(const lt_ident *ident, int32_t thread);

#endif
