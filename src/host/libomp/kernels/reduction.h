// Reductions inside a kernel, in an order that timing does not change.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_REDUCTION_H
#define LIGHTER_HOST_LIBOMP_KERNELS_REDUCTION_H

#include "host/libomp/kernels/league.h"

// Stand-ins for __kmpc_reduce, __kmpc_end_reduce and their nowait forms.
typedef int32_t lt_cpu_reducer(const lt_ident *ident, int32_t thread, int32_t count, size_t size,
                               void *values, lt_cpu_combiner *combine, void *lock);
lt_cpu_reducer lt_cpu_reduce, lt_cpu_reduce_nowait;
void lt_cpu_end_reduce(const lt_ident *ident, int32_t thread, void *lock);
void lt_cpu_end_reduce_nowait(const lt_ident *ident, int32_t thread, void *lock);

#endif
