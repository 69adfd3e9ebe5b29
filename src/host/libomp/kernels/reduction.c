#include "host/libomp/kernels/reduction.h"

#include "host/libomp/kernels/parallel.h"

// What compiled code is to do with its values. After combining them it ends the reduction.
enum { NOTHING = 0, COMBINE = 1 };

// With cancellation a thread may never arrive, which only libomp's own ways survive.
static bool is_small_team(void) {
  return lt_cpu_here.shared && lt_cpu_here.shared_level == omp_get_level() &&
         omp_get_num_threads() <= LT_CPU_SMALL_TEAM && !omp_get_cancellation();
}

// The first thread gathers all the values, and meets the others again when it ends the reduction.
static int32_t reduce_in_small_team(const lt_ident *ident, int32_t thread, void *values,
                                    lt_cpu_combiner *combine) {
  int own = omp_get_thread_num(), count = omp_get_num_threads();
  lt_cpu_here.shared->values[own] = values;
  lt_cpu_barrier(ident, thread);
  if (own != 0) {
    lt_cpu_barrier(ident, thread);
    return NOTHING;
  }
  for (int other = 1; other < count; other++) combine(values, lt_cpu_here.shared->values[other]);
  return COMBINE;
}

// Nothing says whose reduction a call is, so that goes by its place. One in a parallel region stays
// in the team, if the region has captured anything of the team's. Else the variable is shared by
// the league, as in a program that names the reduction on the loop alone, and teams must take
// turns.
LT_INLINE bool stays_in_team(void) {
  const lt_cpu_innermost *region = &lt_cpu_here.team.region;
  return (region->flags & LT_CPU_REDUCES_IN_TEAM) && !region->composite_reductions;
}

// The caller has its team's values. clang ends a team's initial region with the league's reduction.
// flang may put it after the loop's own instead, in the region of `distribute parallel do`.
static LT_NOINLINE int32_t reduce_in_league(void *values, lt_cpu_combiner *combine) {
  enum { AT_SECOND_REDUCTION = 3 };
  uint8_t *composite = &lt_cpu_here.team.region.composite_reductions;
  lt_cpu_note_teams_seen();
  if (!lt_cpu_here.league) return COMBINE;
  if (*composite && *composite < UINT8_MAX) ++*composite;
  bool is_leagues = lt_cpu_is_in_initial_region() ? !lt_cpu_here.team.is_in_loop
                                                  : *composite == AT_SECOND_REDUCTION;
  if (is_leagues && lt_cpu_here.part) return lt_cpu_league_reduce(values, combine);
  lt_cpu_league_lock();
  return COMBINE;
}

typedef void reduction_end(const lt_ident *ident, int32_t thread, void *lock);

static LT_NOINLINE void end_any(const lt_ident *ident, int32_t thread, void *lock,
                                reduction_end *of_libomp) {
  if (lt_cpu_here.holds_league_lock) lt_cpu_league_unlock();
  if (lt_cpu_thread_count() == 1) return;
  if (is_small_team()) lt_cpu_barrier(ident, thread);
  else of_libomp(ident, thread, lock);
}

#define DEFINE_REDUCE(form)                                                                        \
  void lt_cpu_end_##form(const lt_ident *ident, int32_t thread, void *lock) {                      \
    if (!lt_cpu_is_serial() || lt_cpu_here.holds_league_lock)                                      \
      end_any(ident, thread, lock, __kmpc_end_##form);                                             \
  }                                                                                                \
  static LT_NOINLINE int32_t form##_in_team(const lt_ident *ident, int32_t thread, int32_t count,  \
                                            size_t size, void *values, lt_cpu_combiner *combine,   \
                                            void *lock) {                                          \
    lt_cpu_note_threads_seen();                                                                    \
    int32_t method = omp_get_num_threads() == 1 ? COMBINE                                          \
                     : is_small_team()                                                             \
                         ? reduce_in_small_team(ident, thread, values, combine)                    \
                         : __kmpc_##form(ident, thread, count, size, values, combine, lock);       \
    if (method != COMBINE || stays_in_team()) return method;                                       \
    if (reduce_in_league(values, combine) == COMBINE) return COMBINE;                              \
    lt_cpu_end_##form(ident, thread, lock);                                                        \
    return NOTHING;                                                                                \
  }                                                                                                \
  int32_t lt_cpu_##form(const lt_ident *ident, int32_t thread, int32_t count, size_t size,         \
                        void *values, lt_cpu_combiner *combine, void *lock) {                      \
    if (!lt_cpu_is_serial())                                                                       \
      return form##_in_team(ident, thread, count, size, values, combine, lock);                    \
    return stays_in_team() ? COMBINE : reduce_in_league(values, combine);                          \
  }
DEFINE_REDUCE(reduce)
DEFINE_REDUCE(reduce_nowait)
