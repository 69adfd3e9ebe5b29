// GCC's libgomp. Lighter does not link it, and stands in front of some of its names, so these are
// looked up in the library itself.
#ifndef LIGHTER_HOST_LIBGOMP_LIBGOMP_H
#define LIGHTER_HOST_LIBGOMP_LIBGOMP_H

#include "host/host.h"

typedef void lt_gomp_region(void *arguments);

// X(name, result, parameters). Any libgomp from GCC 9 on has them all.
#define LT_LIBGOMP_ROUTINES(X)                                                                     \
  X(GOMP_parallel, void, (lt_gomp_region *, void *, unsigned threads, unsigned flags))             \
  X(GOMP_task, void,                                                                               \
    (lt_gomp_region *, void *, void (*copy)(void *, void *), long size, long alignment,            \
     bool is_deferred, unsigned flags, void **dependences, int priority, void *event))             \
  X(GOMP_taskwait_depend, void, (void **dependences))                                              \
  X(GOMP_teams, void, (unsigned teams, unsigned thread_limit))                                     \
  X(GOMP_target_ext, void,                                                                         \
    (int device, lt_gomp_region *, size_t count, void **addresses, const size_t *sizes,            \
     const uint16_t *kinds, unsigned flags, void **dependences, void **arguments))                 \
  X(omp_get_level, int, (void))                                                                    \
  X(omp_get_active_level, int, (void))                                                             \
  X(omp_get_ancestor_thread_num, int, (int))                                                       \
  X(omp_get_team_size, int, (int))                                                                 \
  X(omp_get_thread_num, int, (void))                                                               \
  X(omp_get_num_threads, int, (void))                                                              \
  X(omp_get_num_teams, int, (void))                                                                \
  X(omp_get_num_procs, int, (void))                                                                \
  X(omp_get_max_threads, int, (void))                                                              \
  X(omp_set_num_threads, void, (int))                                                              \
  X(omp_get_dynamic, int, (void))                                                                  \
  X(omp_set_dynamic, void, (int))                                                                  \
  X(omp_get_max_active_levels, int, (void))                                                        \
  X(omp_set_max_active_levels, void, (int))                                                        \
  X(omp_get_schedule, void, (unsigned *, int *))                                                   \
  X(omp_set_schedule, void, (unsigned, int))                                                       \
  X(omp_get_default_device, int, (void))                                                           \
  X(omp_set_default_device, void, (int))                                                           \
  X(omp_get_wtime, double, (void))                                                                 \
  X(omp_pause_resource_all, int, (int))

// The calls that start a parallel region.
// clang-format off
#define LT_LIBGOMP_FORKS(X)                                                                        \
  X(GOMP_parallel) X(GOMP_parallel_reductions) X(GOMP_parallel_sections)                           \
  X(GOMP_parallel_loop_static) X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided)          \
  X(GOMP_parallel_loop_runtime) X(GOMP_parallel_loop_nonmonotonic_dynamic)                         \
  X(GOMP_parallel_loop_nonmonotonic_guided) X(GOMP_parallel_loop_nonmonotonic_runtime)             \
  X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): a list of parameters
#define LT_LIBGOMP_FIELD(name, result, parameters) result(*_Atomic name) parameters;

extern struct lt_libgomp {
  void *_Atomic handle; // set last
  LT_LIBGOMP_ROUTINES(LT_LIBGOMP_FIELD)
} lt_libgomp;

// Fills that from the libgomp that is loaded. Takes the loader's lock; threads may race.
LT_MUST_USE lt_status lt_libgomp_find(void);

// GCC's numbers, as libgomp's routines take them.
enum { LT_GOMP_INITIAL_DEVICE = -1, LT_GOMP_INVALID_DEVICE = -4 };
enum { LT_GOMP_HAS_DEPENDENCES = 8 }; // a flag of GOMP_task

static inline bool lt_libgomp_is_in_team(void) {
  return lt_libgomp.omp_get_level() || lt_libgomp.omp_get_num_teams() > 1;
}

int lt_libgomp_default_device(void);
void lt_libgomp_set_default_device(int number);

// As a construct with these `depend` clauses, which may be null. If it is deferred, `run` is called
// from a task, with `argument`.
void lt_libgomp_run_task(lt_gomp_region *run, void *argument, bool is_deferred, void **dependences);

#endif
