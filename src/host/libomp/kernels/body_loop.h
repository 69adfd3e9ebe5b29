// Loops that compiled code hands over whole, as a body to call for each iteration from 0.
//
// flang 22 tells nothing of such a loop's clauses and puts no barrier after it. So each loop that
// a team shares ends in a barrier, which OpenMP allows even under nowait, and may turn out to be
// ordered while it runs.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_BODY_LOOP_H
#define LIGHTER_HOST_LIBOMP_KERNELS_BODY_LOOP_H

#include "host/libomp/kernels/parallel.h"

typedef struct {
  const lt_ident *ident;
  void *body; // takes the index and `captures`
  void *captures;
  uint64_t iterations;
  bool has_wide_index;               // 64 bits instead of 32
  uint64_t team_chunk, thread_chunk; // 0 for one contiguous block each
} lt_cpu_body_loop;

// The distribute construct, the worksharing loop, and the composite of the two.
void lt_cpu_loop_among_teams(const lt_cpu_body_loop *loop);
void lt_cpu_loop_among_threads(const lt_cpu_body_loop *loop);
void lt_cpu_loop_among_all(const lt_cpu_body_loop *loop);

// As lt_cpu_parallel, for a team whose loops may have ordered regions.
void lt_cpu_loop_parallel(const lt_cpu_region *region);

// Stand-ins for __kmpc_ordered and __kmpc_end_ordered.
void lt_cpu_ordered_begin(const lt_ident *ident, int32_t thread);
void lt_cpu_ordered_end(const lt_ident *ident, int32_t thread);

#endif
