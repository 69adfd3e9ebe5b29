// Where a thread stands as a kernel sees it.
//
// A kernel runs on the thread that launched it, which may be deep inside the host's parallel
// regions, and its teams on any of libomp's threads. Its image's imports are redirected to routines
// that answer from this context, so that it finds itself on an initial thread of its own device.
//
// A region of one thread is *virtual*: only counted here, which costs nanoseconds. Its loops,
// barriers and reductions need no libomp either. Before any other call reaches libomp, such as one
// that makes a task, the thread's virtual regions are *materialized*, and they then end in libomp.
// So the real regions are always the outer ones.
#ifndef LIGHTER_HOST_LIBOMP_KERNELS_CONTEXT_H
#define LIGHTER_HOST_LIBOMP_KERNELS_CONTEXT_H

#include "backend/cpu/device.h"
#include "backend/cpu/invoke.h"
#include "host/libomp/libomp.h"

// What an image's imports say about the thread that its code needs. With none of these it imports
// only from system libraries, and cannot tell where it runs.
enum {
  LT_CPU_NEEDS_ALL_ICVS = 2,   // it may set ICVs, or depend on more than those for a team's size
  LT_CPU_NEEDS_OWN_TASK = 4,   // a taskwait in it must not see the host's tasks
  LT_CPU_NEEDS_GRID = 8,       // it was compiled as for a GPU; see launch.c
  LT_CPU_CALLS_LIBRARIES = 16, // other than the system's, libomp and Lighter
  LT_CPU_ASKS_THREADS = 32,    // for their number, or a thread's own
  LT_CPU_HAS_DYNAMIC_LOOPS = 64,
  LT_CPU_NEEDS_INITIAL_THREAD = 128,
  LT_CPU_IS_ONE_LOOP = 256, // a kernel for a grid, with no part that one thread runs alone
  LT_CPU_MAKES_TASKS = 512,
};

// An outlined parallel or teams region with its captured values.
typedef struct {
  const lt_ident *ident;
  lt_microtask *microtask;
  const uintptr_t *captures;
  size_t capture_count;
} lt_cpu_region;

// What materializing a team's initial region has changed in libomp.
typedef struct {
  lt_task_icvs outer_icvs;
  bool has_region;
} lt_cpu_initial;

enum {
  LT_CPU_SERIAL = 1,      // it has one thread, and its constructs are not for libomp
  LT_CPU_IN_PARALLEL = 2, // it is not the initial region
  LT_CPU_KNOWS_BOUNDS = 4,
  LT_CPU_REDUCES_IN_TEAM = 8, // see reduction.c
};

// The innermost region that compiled code has forked, or the initial one. A team may fork for every
// row of a matrix, and each store then counts, so this is two words.
typedef struct {
  uint64_t bounds;              // see lt_cpu_bounds
  int32_t virtual_levels;       // the innermost parallel regions that libomp does not know of
  uint16_t unforked;            // the `parallel if(false)` regions inside it, which have no fork
  uint8_t composite_reductions; // since flang's `distribute parallel do`, plus 1; else 0
  uint8_t flags;
} lt_cpu_innermost;

// The part of the context that each team starts afresh.
typedef struct {
  lt_cpu_innermost region;
  lt_cpu_initial *initial;
  uintptr_t stack_top;     // above all the team's frames
  uint64_t only_iteration; // plus 1, if `distribute` has given the team a single one; else 0
  int threads;             // nthreads-var, as the team starts
  int thread_limit;        // the ICV
  int spare_threads;       // what the limit leaves for a parallel region here
  bool is_virtual;         // the initial region too
  bool limit_is_open;      // see lt_cpu_parallel_width
  bool is_in_loop;         // a loop of the initial region has begun; see reduction.c
  bool has_seen_teams;     // so their number stands
} lt_cpu_team;

typedef struct {
  lt_cpu_history *history;        // the kernel's
  struct lt_cpu_launch *launch;   // null in the teams of threads that a kernel forks
  struct lt_cpu_league *league;   // null in a league of one team
  struct lt_cpu_part *part;       // of the league; only on the thread that runs it
  struct lt_cpu_partials *shared; // by the innermost team of threads; see parallel.h
  void *team_memory;
  lt_cpu_team team;
  uint32_t team_memory_size;
  unsigned needs;
  int32_t global_thread; // libomp's number for this thread, if a kernel started it
  int team_number, team_count;
  int hidden_levels, hidden_active_levels; // what libomp counts and the kernel must not see
  int shared_level; // libomp's for `shared`, since another library may have forked further
  bool forks_apart; // a root thread must lead its teams, as when it is in one of the host's
  bool holds_league_lock;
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
  int32_t teams, threads; // as in lt_launch
} lt_cpu_launch;

// By value, because a worker goes on running the region's tasks after its part has returned.
extern LT_THREAD_LOCAL lt_cpu_context lt_cpu_here;
extern LT_THREAD_LOCAL lt_cpu_clauses lt_cpu_pending;

static inline bool lt_cpu_is_serial(void) { return lt_cpu_here.team.region.flags & LT_CPU_SERIAL; }

static inline bool lt_cpu_is_in_initial_region(void) {
  return !(lt_cpu_here.team.region.flags & LT_CPU_IN_PARALLEL) && !lt_cpu_here.team.region.unforked;
}

// Whether the innermost region is.
static inline bool lt_cpu_is_virtual(void) {
  return lt_cpu_here.team.is_virtual || lt_cpu_here.team.region.virtual_levels;
}

// Another library may call libomp at any time, or call back from a region of its own.
static inline bool lt_cpu_may_be_virtual(void) {
  return lt_cpu_self.device && !(lt_cpu_here.needs & LT_CPU_CALLS_LIBRARIES);
}

void lt_cpu_materialize_now(void);

static inline void lt_cpu_materialize(void) {
  if (lt_cpu_is_virtual()) lt_cpu_materialize_now();
}

// Starts a team's initial region, with the threads and limits of `start`.
LT_INLINE void lt_cpu_team_begin(const lt_cpu_team *start, lt_cpu_initial *initial) {
  lt_cpu_here.team = *start;
  lt_cpu_here.team.initial = initial;
  lt_cpu_here.team.stack_top = (uintptr_t)__builtin_frame_address(0);
  if (LT_LIKELY(lt_cpu_may_be_virtual())) return;
  lt_cpu_materialize_now();
  lt_cpu_here.team.region.flags = 0;
}

static inline lt_cpu_team lt_cpu_team_of(int threads, int thread_limit) {
  return (lt_cpu_team){.region.flags = LT_CPU_SERIAL,
                       .threads = threads,
                       .thread_limit = thread_limit,
                       .spare_threads = thread_limit,
                       .is_virtual = true};
}

void lt_cpu_team_end_in_libomp(void);

static inline void lt_cpu_team_end(void) {
  if (LT_UNLIKELY(!lt_cpu_here.team.is_virtual)) lt_cpu_team_end_in_libomp();
}

// Settles `forks_apart`, before the launching thread enters any region of the kernel's.
void lt_cpu_look_for_host_team(void);

// Gives the teams that this thread runs their dynamic shared memory. The caller frees it.
void *lt_cpu_provide_team_memory(void);

static inline void lt_cpu_region_call(const lt_cpu_region *region, int32_t global_thread,
                                      int32_t team_thread) {
  lt_cpu_invoke_after((uintptr_t)&global_thread, (uintptr_t)&team_thread, region->captures,
                      region->capture_count, (void *)region->microtask);
}

// The kernel's results may depend on the number of its teams, which must then not follow timing.
static inline void lt_cpu_note_teams_seen(void) {
  lt_cpu_history *history = lt_cpu_here.history;
  lt_cpu_here.team.has_seen_teams = true;
  if (history && !atomic_load_explicit(&history->has_seen_teams, memory_order_relaxed))
    history->has_seen_teams = true;
}

// The same for the number of a team's threads.
static inline void lt_cpu_note_threads_seen(void) {
  lt_cpu_history *history = lt_cpu_here.history;
  if (history && !atomic_load_explicit(&history->has_seen_threads, memory_order_relaxed))
    history->has_seen_threads = true;
}

// A thread that no kernel started is a team of its own.
static inline int lt_cpu_team_count(void) { return LT_MAX(lt_cpu_here.team_count, 1); }

static inline int lt_cpu_thread_number(void) {
  return lt_cpu_is_serial() ? 0 : omp_get_thread_num();
}

static inline int lt_cpu_thread_count(void) {
  return lt_cpu_is_serial() ? 1 : omp_get_num_threads();
}

static inline int lt_cpu_level(void) {
  const lt_cpu_team *team = &lt_cpu_here.team;
  return team->region.virtual_levels +
         (team->is_virtual ? 0 : omp_get_level() - lt_cpu_here.hidden_levels);
}

static inline int lt_cpu_active_level(void) {
  if (lt_cpu_here.team.is_virtual) return 0;
  return omp_get_active_level() - lt_cpu_here.hidden_active_levels;
}

static inline int lt_cpu_max_threads(void) {
  return lt_cpu_here.team.is_virtual ? lt_cpu_here.team.threads : omp_get_max_threads();
}

#endif
