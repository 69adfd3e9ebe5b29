// Where a thread stands as a kernel sees it.
//
// A kernel runs on the thread that launched it, which may be deep inside the host's parallel
// regions. Its image's imports are redirected to routines that answer from this context, so that
// it finds itself on an initial thread of its own device.
#ifndef LIGHTER_BACKEND_CPU_CONTEXT_H
#define LIGHTER_BACKEND_CPU_CONTEXT_H

#include "backend/cpu/device.h"
#include "backend/cpu/invoke.h"
#include "host/libomp.h"

typedef struct {
  lt_cpu_device *device;        // null on a thread that no kernel started
  struct lt_cpu_launch *launch; // only on the launching thread
  atomic_bool *league_lock;     // while teams run side by side
  void *owner;                  // passed on to a kernel's threads from the one that launches it
  void *team_memory;
  uint32_t team_memory_size;
  int hidden_levels, hidden_active_levels; // what libomp counts and the kernel must not see
  int team, team_count;
  int thread_limit;   // the ICV
  int usual_width;    // the most threads for a parallel region with no num_threads clause
  int utmost_width;   // and for one with it
  bool forks_on_root; // the thread belongs to a team of the host
  bool any_reduction_joins_teams, holds_league_lock; // see teams.h
} lt_cpu_context;

// Clauses that compiled code passes ahead of the fork. Zero where absent.
typedef struct {
  int threads, binding, teams, teams_thread_limit;
  int strict_severity;
  const char *strict_message;
} lt_cpu_clauses;

typedef struct lt_cpu_launch {
  lt_cpu_kernel *kernel;
  uint64_t trip_count;
  uint32_t team_memory_size;
  uint64_t work;          // cycles that its parallel regions would have taken on one thread
  int32_t teams, threads; // as in lt_launch
} lt_cpu_launch;

// By value, because a worker goes on running the region's tasks after its part has returned.
extern LT_THREAD_LOCAL lt_cpu_context lt_cpu_here;
extern LT_THREAD_LOCAL lt_cpu_clauses lt_cpu_pending;

// Calls the kernel's entry as an initial thread of its device, and restores the host's ICVs.
void lt_cpu_run_initial(lt_cpu_launch *launch, const uintptr_t *arguments, size_t count);

static inline void lt_cpu_run(lt_cpu_launch *launch, const uintptr_t *arguments, size_t count) {
  const lt_cpu_kernel *kernel = launch->kernel;
  if (!kernel->needs) lt_cpu_invoke(kernel->entry, arguments, count);
  else lt_cpu_run_initial(launch, arguments, count);
}

// Gives the teams that this thread runs their dynamic shared memory. The caller frees it.
void *lt_cpu_provide_team_memory(void);

// Makes the levels that libomp has now into level 0 for the kernel.
void lt_cpu_hide_levels(void);

// A thread that no kernel started is a team of its own.
static inline int lt_cpu_team_count(void) { return LT_MAX(lt_cpu_here.team_count, 1); }

static inline int lt_cpu_level(void) { return omp_get_level() - lt_cpu_here.hidden_levels; }

static inline int lt_cpu_active_level(void) {
  return omp_get_active_level() - lt_cpu_here.hidden_active_levels;
}

#endif
