// Starting a team of libomp's threads on behalf of a kernel.
#ifndef LIGHTER_BACKEND_CPU_FORK_H
#define LIGHTER_BACKEND_CPU_FORK_H

#include "backend/cpu/context.h"

#include <stdarg.h>

// An outlined region with its captured values.
typedef struct {
  const lt_ident *ident;
  lt_microtask *microtask;
  const uintptr_t *captures;
  size_t capture_count;
} lt_cpu_region;

typedef struct {
  const lt_ident *ident;
  int width;   // above 1
  int binding; // a proc_bind policy, or 0
  void (*body)(void *argument, int32_t global_thread, int32_t team_thread);
  void *argument;
} lt_cpu_team;

enum { LT_CPU_BIND_SPREAD = 4 };

// Runs the body on each thread of a new team, in a copy of the caller's context.
// False, with nothing run, if no thread could be had to lead the team.
bool lt_cpu_fork(const lt_cpu_team *team);

void lt_cpu_region_call(const lt_cpu_region *region, int32_t global_thread, int32_t team_thread);

// Calls `run` with the region, once it has its captures from `captures`.
void lt_cpu_region_collect(lt_cpu_region region, va_list captures,
                           void (*run)(const lt_cpu_region *));

// The most threads that a parallel region would get here. `requested` is 0 without a clause.
int lt_cpu_parallel_width(int requested);

// The parallel construct, with the pending clauses.
void lt_cpu_parallel(const lt_cpu_region *region);

#endif
