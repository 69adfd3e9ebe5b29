#include "backend/cpu/fork.h"

#include "backend/cpu/invoke.h"
#include "backend/cpu/width.h"
#include "host/root_thread.h"

#include <limits.h>
#include <string.h>

typedef struct {
  lt_cpu_team team;
  lt_cpu_context context; // for the team's threads
  int max_active_levels;  // for them to go back to; 0 if it was not raised
  // The threads read the above, so what the leader writes goes in another cache line.
  _Alignas(LT_CACHE_LINE) uint64_t leader_cycles;
  int level; // the kernel's, at the fork
  lt_task_icvs icvs;
} forking;

void lt_cpu_region_call(const lt_cpu_region *region, int32_t global_thread, int32_t team_thread) {
  uintptr_t arguments[region->capture_count + 2];
  arguments[0] = (uintptr_t)&global_thread;
  arguments[1] = (uintptr_t)&team_thread;
  memcpy(arguments + 2, region->captures, region->capture_count * sizeof *arguments);
  lt_cpu_invoke((void *)region->microtask, arguments, region->capture_count + 2);
}

void lt_cpu_region_collect(lt_cpu_region region, va_list captures,
                           void (*run)(const lt_cpu_region *)) {
  uintptr_t values[region.capture_count + 1];
  for (size_t i = 0; i < region.capture_count; i++) values[i] = va_arg(captures, uintptr_t);
  region.captures = values;
  run(&region);
}

static void enter_team(const int32_t *global_thread, const int32_t *team_thread, forking *fork) {
  lt_cpu_here = fork->context;
  if (fork->max_active_levels) omp_set_max_active_levels(fork->max_active_levels);
  uint64_t start = *team_thread == 0 ? lt_cpu_cycles() : 0;
  fork->team.body(fork->team.argument, *global_thread, *team_thread);
  if (*team_thread == 0) fork->leader_cycles = lt_cpu_cycles() - start;
}

static void fork_here(forking *fork) {
  const lt_cpu_team *team = &fork->team;
  int32_t thread = __kmpc_global_thread_num(team->ident);
  // libomp counts the hidden levels against the limit, which the caller has already applied.
  if (fork->context.hidden_active_levels) {
    fork->max_active_levels = omp_get_max_active_levels();
    omp_set_max_active_levels(INT_MAX);
  }
  __kmpc_push_num_threads(team->ident, thread, team->width);
  if (team->binding) __kmpc_push_proc_bind(team->ident, thread, team->binding);
  __kmpc_fork_call(team->ident, 1, (lt_microtask *)(void *)enter_team, fork);
  if (fork->context.hidden_active_levels) omp_set_max_active_levels(fork->max_active_levels);
}

static void fork_on_root(void *argument) {
  forking *fork = argument;
  lt_task_icvs of_root;
  lt_icvs_read(&of_root);
  lt_icvs_change(&of_root, &fork->icvs);
  fork->context.hidden_levels = -fork->level;
  fork->context.hidden_active_levels = 0;
  fork_here(fork);
}

bool lt_cpu_fork(const lt_cpu_team *team) {
  lt_cpu_context own = lt_cpu_here;
  forking fork = {.team = *team, .context = own};
  fork.context.launch = NULL;
  fork.context.forks_on_root = false;
  fork.context.usual_width = LT_MAX(own.usual_width / team->width, 1);
  fork.context.utmost_width = LT_MAX(own.utmost_width / team->width, 1);
  if (own.forks_on_root) {
    fork.level = lt_cpu_level();
    lt_icvs_read(&fork.icvs);
    if (!lt_root_thread_run(fork_on_root, &fork)) return false;
  } else {
    fork_here(&fork);
    lt_cpu_here = own;
  }
  if (own.launch) own.launch->work += fork.leader_cycles * (uint64_t)team->width;
  return true;
}

static void call_region(void *region, int32_t global_thread, int32_t team_thread) {
  lt_cpu_region_call(region, global_thread, team_thread);
}

int lt_cpu_parallel_width(int requested) {
  int width = requested > 0 ? requested : omp_get_max_threads();
  // A thread that no kernel started has no bounds.
  int bound = requested > 0 ? lt_cpu_here.utmost_width : lt_cpu_here.usual_width;
  if (bound) width = LT_MIN(width, bound);
  return width > 1 && lt_cpu_active_level() < omp_get_max_active_levels() ? width : 1;
}

void lt_cpu_parallel(const lt_cpu_region *region) {
  lt_cpu_clauses clauses = lt_cpu_pending;
  lt_cpu_pending = (lt_cpu_clauses){0};
  lt_cpu_team team = {region->ident, lt_cpu_parallel_width(clauses.threads), clauses.binding,
                      call_region, (void *)region};
  if (clauses.strict_severity && team.width < clauses.threads)
    __kmpc_error(region->ident, clauses.strict_severity,
                 clauses.strict_message ? clauses.strict_message
                                        : "the device has too few threads for num_threads(strict)");
  if (team.width > 1 && lt_cpu_fork(&team)) return;
  int32_t thread = __kmpc_global_thread_num(region->ident);
  __kmpc_serialized_parallel(region->ident, thread);
  lt_cpu_region_call(region, thread, 0);
  __kmpc_end_serialized_parallel(region->ident, thread);
}
