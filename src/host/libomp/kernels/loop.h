// Loops that a kernel's teams or a team's threads share. libomp knows nothing of these teams, and
// takes longer over a short loop's bounds than the loop itself does. It is left only the dynamic
// schedules of several threads.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_LOOP_H
#define LIGHTER_HOST_LIBOMP_KERNELS_LOOP_H

#include "host/libomp/libomp.h"

// Stand-ins for __kmpc_for_static_init_*, __kmpc_dispatch_* and __kmpc_for_static_fini.
#define LT_CPU_STATIC_INIT(suffix, Index, Step)                                                    \
  void lt_cpu_static_init_##suffix(const lt_ident *ident, int32_t thread, int32_t schedule,        \
                                   int32_t *has_last, Index *lower, Index *upper, Step *stride,    \
                                   Step step, Step chunk)
#define LT_CPU_DISPATCH_INIT(suffix, Index, Step)                                                  \
  void lt_cpu_dispatch_init_##suffix(const lt_ident *ident, int32_t thread, int32_t schedule,      \
                                     Index lower, Index upper, Step step, Step chunk)
#define LT_CPU_DISPATCH_NEXT(suffix, Index, Step)                                                  \
  int32_t lt_cpu_dispatch_next_##suffix(const lt_ident *ident, int32_t thread, int32_t *has_last,  \
                                        Index *lower, Index *upper, Step *stride)
#define LT_CPU_DECLARE_LOOP(suffix, Index, Step, Unsigned)                                         \
  LT_CPU_STATIC_INIT(suffix, Index, Step);                                                         \
  LT_CPU_DISPATCH_INIT(suffix, Index, Step);                                                       \
  LT_CPU_DISPATCH_NEXT(suffix, Index, Step);                                                       \
  void lt_cpu_dispatch_fini_##suffix(const lt_ident *ident, int32_t thread);
LT_FOR_EACH_LOOP_TYPE(LT_CPU_DECLARE_LOOP)

void lt_cpu_static_fini(const lt_ident *ident, int32_t thread);

#endif
