#include "host/libomp/kernels/parallel.h"

#include "base/stack.h"
#include "host/libomp/team.h"

#include <stdarg.h>

enum { NAMED_CAPTURES = 3, FEW_CAPTURES = 8 };

typedef struct {
  const lt_cpu_region *region;
  lt_cpu_context context; // for the team's threads
  lt_cpu_thread leader;
  lt_task_icvs icvs;
  int level; // the kernel's, inside the region
  int active_level;
  _Alignas(LT_CACHE_LINE) lt_cpu_partials partials;
} forking;

// A team's own copy of a variable lies on its stack, and reaches a parallel region as a capture.
LT_INLINE bool is_on_teams_stack(uintptr_t capture) {
  uintptr_t floor = (uintptr_t)__builtin_frame_address(0);
  return capture - floor < lt_cpu_here.team.stack_top - floor;
}

static uint64_t bounds_of(const lt_cpu_region *region) {
  return region->capture_count < 2 ? 0 : lt_cpu_bounds(region->captures[0], region->captures[1]);
}

static lt_cpu_innermost describe(const lt_cpu_region *region) {
  bool is_in_team = !lt_cpu_is_in_initial_region();
  for (size_t i = 0; i < region->capture_count && !is_in_team; i++)
    is_in_team = is_on_teams_stack(region->captures[i]);
  return (lt_cpu_innermost){.bounds = bounds_of(region),
                            .flags = LT_CPU_IN_PARALLEL | LT_CPU_KNOWS_BOUNDS |
                                     (is_in_team ? LT_CPU_REDUCES_IN_TEAM : 0)};
}

static void enter_team(void *argument, int32_t global_thread, int32_t team_thread,
                       bool has_own_icvs) {
  forking *fork = argument;
  int level = omp_get_level();
  lt_cpu_here = fork->context;
  lt_cpu_self = fork->leader;
  lt_cpu_here.global_thread = global_thread;
  lt_cpu_here.hidden_levels = level - fork->level;
  lt_cpu_here.hidden_active_levels = omp_get_active_level() - fork->active_level;
  lt_cpu_here.shared_level = level;
  if (team_thread != 0) lt_cpu_here.part = NULL;
  if (!has_own_icvs) {
    lt_task_icvs current;
    lt_icvs_read(&current);
    lt_icvs_change(&current, &fork->icvs);
  }
  lt_cpu_region_call(fork->region, global_thread, team_thread);
  if (LT_LIKELY(!lt_cpu_self.detour_targets)) return;
  // A worker's next region may be the host's, so the kernel's tasks must end here.
  if (lt_cpu_here.needs & (LT_CPU_NEEDS_OWN_TASK | LT_CPU_CALLS_LIBRARIES))
    __kmpc_barrier(fork->region->ident, global_thread);
  lt_cpu_self.detour_targets = NULL;
}

static LT_NOINLINE void fork_team(const lt_cpu_region *region, int width, int binding) {
  lt_cpu_materialize();
  lt_cpu_context own = lt_cpu_here;
  forking fork = {.region = region,
                  .context = own,
                  .leader = lt_cpu_self,
                  .level = lt_cpu_level() + 1,
                  .active_level = lt_cpu_active_level() + 1};
  lt_icvs_read(&fork.icvs);
  lt_cpu_context *inner = &fork.context;
  inner->launch = NULL;
  inner->forks_apart = false;
  inner->shared = &fork.partials;
  inner->team.region = describe(region);
  inner->team.limit_is_open = false;
  inner->team.spare_threads = LT_MAX(own.team.spare_threads / width, 1);
  // A root thread cannot run the teams that wait on this one's stack.
  if (own.forks_apart) inner->part = NULL;
  lt_host_fork(&(lt_host_team){region->ident, width, binding, own.forks_apart, lt_stack_room(),
                               enter_team, &fork});
  lt_cpu_here = own;
  lt_cpu_self = fork.leader;
  if (own.history && !own.history->has_had_wide_team) own.history->has_had_wide_team = true;
}

int lt_cpu_parallel_width(int requested) {
  lt_cpu_team *team = &lt_cpu_here.team;
  int width = requested > 0 ? requested : lt_cpu_max_threads();
  if (width == 1) return 1;
  if (team->limit_is_open && width > team->spare_threads)
    team->thread_limit = team->spare_threads = team->threads;
  team->limit_is_open = false;
  // A thread that no kernel started has no bounds.
  if (team->spare_threads) width = LT_MIN(width, team->spare_threads);
  if (width == 1) return 1;
  int most_levels = team->is_virtual ? lt_cpu_self.device->icvs.task.max_active_levels
                                     : omp_get_max_active_levels();
  return lt_cpu_active_level() < most_levels ? width : 1;
}

static LT_NOINLINE bool fork_if_wide(const lt_cpu_region *region) {
  lt_cpu_clauses clauses = lt_cpu_pending;
  lt_cpu_pending = (lt_cpu_clauses){0};
  // The other threads of such a team would have nothing to do.
  uint64_t only = lt_cpu_here.team.only_iteration;
  if (only && !clauses.threads && region->capture_count >= 2 &&
      bounds_of(region) == lt_cpu_bounds(only - 1, only - 1))
    return false;
  int width = lt_cpu_parallel_width(clauses.threads);
  if (clauses.strict_severity && width < clauses.threads)
    __kmpc_error(region->ident, clauses.strict_severity,
                 clauses.strict_message ? clauses.strict_message
                                        : "the device has too few threads for num_threads(strict)");
  if (width > 1) fork_team(region, width, clauses.binding);
  return width > 1;
}

static bool is_plainly_serial(void) {
  const lt_cpu_team *team = &lt_cpu_here.team;
  return team->is_virtual && team->threads == 1 &&
         !(lt_cpu_pending.threads | lt_cpu_pending.binding);
}

static LT_COLD void end_materialized(const lt_ident *ident) {
  lt_cpu_here.team.region.virtual_levels = 0;
  __kmpc_end_serialized_parallel(ident, __kmpc_global_thread_num(ident));
}

LT_INLINE void end_serial(const lt_ident *ident, lt_cpu_innermost outer) {
  bool is_virtual = lt_cpu_here.team.region.virtual_levels;
  lt_cpu_here.team.region = outer;
  if (LT_UNLIKELY(!is_virtual)) end_materialized(ident);
}

void lt_cpu_parallel(const lt_cpu_region *region) {
  if (!is_plainly_serial() && fork_if_wide(region)) return;
  lt_cpu_innermost outer = lt_cpu_here.team.region, inner = describe(region);
  int32_t thread = lt_cpu_here.global_thread;
  if (lt_cpu_may_be_virtual()) {
    inner.flags |= LT_CPU_SERIAL;
    inner.virtual_levels = outer.virtual_levels + 1;
  } else {
    thread = __kmpc_global_thread_num(region->ident);
    __kmpc_serialized_parallel(region->ident, thread);
  }
  lt_cpu_here.team.region = inner;
  lt_cpu_region_call(region, thread, 0);
  end_serial(region->ident, outer);
}

static LT_NOINLINE void collect(lt_cpu_region region, va_list rest) {
  uintptr_t captures[region.capture_count + 1];
  for (size_t i = 0; i < region.capture_count; i++)
    captures[i] = i < NAMED_CAPTURES ? region.captures[i] : va_arg(rest, uintptr_t);
  region.captures = captures;
  lt_cpu_parallel(&region);
}

typedef void short_microtask(const int32_t *, const int32_t *, uintptr_t, uintptr_t, uintptr_t,
                             uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

// The commonest case is lt_cpu_parallel once more, with the captures left in registers.
void lt_cpu_fork_call(const lt_ident *ident, int32_t count, lt_microtask *microtask, uintptr_t a,
                      uintptr_t b, uintptr_t c, ...) {
  static const int32_t first_thread = 0;
  if (LT_UNLIKELY(count > FEW_CAPTURES || !is_plainly_serial() ||
                  lt_cpu_here.team.region.virtual_levels)) {
    va_list all;
    va_start(all, c);
    collect((lt_cpu_region){ident, microtask, (uintptr_t[]){a, b, c}, (size_t)count}, all);
    va_end(all);
    return;
  }
  va_list rest;
  va_start(rest, c);
  uintptr_t d = va_arg(rest, uintptr_t), e = va_arg(rest, uintptr_t), f = va_arg(rest, uintptr_t);
  uintptr_t g = va_arg(rest, uintptr_t), h = va_arg(rest, uintptr_t);
  va_end(rest);
#define ON_STACK(index, capture) (count > index && is_on_teams_stack(capture))
  bool is_in_team = ON_STACK(0, a) || ON_STACK(1, b) || ON_STACK(2, c) || ON_STACK(3, d) ||
                    ON_STACK(4, e) || ON_STACK(5, f) || ON_STACK(6, g) || ON_STACK(7, h);
  lt_cpu_here.team.region =
      (lt_cpu_innermost){.bounds = count < 2 ? 0 : lt_cpu_bounds(a, b),
                         .virtual_levels = 1,
                         .flags = LT_CPU_SERIAL | LT_CPU_IN_PARALLEL | LT_CPU_KNOWS_BOUNDS |
                                  (is_in_team ? LT_CPU_REDUCES_IN_TEAM : 0)};
  ((short_microtask *)(void *)microtask)(&lt_cpu_here.global_thread, &first_thread, a, b, c, d, e,
                                         f, g, h);
  end_serial(&lt_no_ident, (lt_cpu_innermost){.flags = LT_CPU_SERIAL});
}

// Its other clauses were passed all the same. Inside a team of threads it is left to libomp.
void lt_cpu_serialized_begin(const lt_ident *ident, int32_t thread) {
  lt_cpu_innermost *region = &lt_cpu_here.team.region;
  lt_cpu_pending = (lt_cpu_clauses){0};
  region->flags &= (uint8_t)~LT_CPU_KNOWS_BOUNDS;
  region->unforked++;
  if (lt_cpu_is_serial()) region->virtual_levels++;
  else __kmpc_serialized_parallel(ident, thread);
}

void lt_cpu_serialized_end(const lt_ident *ident, int32_t thread) {
  lt_cpu_innermost *region = &lt_cpu_here.team.region;
  region->unforked--;
  if (region->virtual_levels) region->virtual_levels--;
  else __kmpc_end_serialized_parallel(ident, thread);
}

// A virtual region has no tasks to wait for.
void lt_cpu_barrier(const lt_ident *ident, int32_t thread) {
  if (!lt_cpu_is_virtual()) __kmpc_barrier(ident, thread);
}
