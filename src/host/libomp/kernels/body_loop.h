// Loops that compiled code hands over whole, as a body to call for each iteration from 0.
//
// flang 22 tells nothing of such a loop's clauses and puts no barrier after it. So each loop that
// a team shares ends in a barrier, which OpenMP allows even under nowait, and may turn out to be
// ordered while it runs.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_BODY_LOOP_H
#define LIGHTER_HOST_LIBOMP_KERNELS_BODY_LOOP_H

#include "base/loop_ranges.h"
#include "host/libomp/kernels/league.h"
#include "host/libomp/kernels/parallel.h"

typedef struct {
  const lt_ident *ident;
  lt_loop_sharers sharers;
  uint64_t iterations;
  uint64_t team_chunk, thread_chunk; // 0 for one contiguous block each
} lt_cpu_body_loop;

typedef struct {
  void *function; // takes the index and `captures`
  void *captures;
  bool has_wide_index; // 64 bits instead of 32
} lt_cpu_body;

void lt_cpu_loop_run(const lt_cpu_body_loop *loop, const lt_cpu_body *body);

// For code that runs the iterations itself. An empty span ends the loop, and must be asked for.
typedef struct lt_cpu_loop_cursor lt_cpu_loop_cursor;
void lt_cpu_loop_begin(const lt_cpu_body_loop *loop, lt_cpu_loop_cursor *cursor);
lt_cpu_span lt_cpu_loop_next(lt_cpu_loop_cursor *cursor);

// As lt_cpu_parallel, for a team whose loops may have ordered regions.
void lt_cpu_loop_parallel(const lt_cpu_region *region);

// Stand-ins for __kmpc_ordered and __kmpc_end_ordered.
void lt_cpu_ordered_begin(const lt_ident *ident, int32_t thread);
void lt_cpu_ordered_end(const lt_ident *ident, int32_t thread);

#endif
