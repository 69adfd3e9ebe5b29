#include "backend/cpu/grid.h"

#include "backend/cpu/league.h"

typedef struct {
  void *entry;
  const uintptr_t *arguments;
  size_t count;
  uint64_t shared_trip_count; // 0 unless the kernel is one loop that teams and threads share
} team_call;

static void run_team(const int32_t *global_thread, const int32_t *team_thread,
                     const team_call *call) {
  (void)global_thread, (void)team_thread;
  // The other threads of a team with a single iteration would have nothing to do.
  if (call->shared_trip_count && call->shared_trip_count <= (uint64_t)lt_cpu_team_count())
    lt_cpu_here.team.threads = 1;
  lt_cpu_invoke(call->entry, call->arguments, call->count);
}

static void limit_threads(int limit) {
  lt_cpu_team *team = &lt_cpu_here.team;
  if (limit > 0 && limit < team->thread_limit) team->thread_limit = team->spare_threads = limit;
}

void lt_cpu_grid_run(const lt_cpu_launch *launch, const uintptr_t *arguments, size_t count) {
  const lt_cpu_kernel *kernel = launch->kernel;
  // `target parallel` is launched as one team too, and must get all the threads that it asks for.
  if (launch->teams < 0 || launch->teams == 1) {
    bool takes_icv = launch->teams == 1 && launch->threads <= 0;
    limit_threads(takes_icv ? kernel->device->teams_thread_limit : launch->threads);
    lt_cpu_invoke(kernel->entry, arguments, count);
    return;
  }
  team_call call = {kernel->entry, arguments, count,
                    kernel->needs & LT_CPU_IS_ONE_LOOP ? launch->trip_count : 0};
  uintptr_t capture = (uintptr_t)&call;
  lt_cpu_pending = (lt_cpu_clauses){.teams = launch->teams, .teams_thread_limit = launch->threads};
  lt_cpu_teams(&(lt_cpu_region){&lt_no_ident, (lt_microtask *)(void *)run_team, &capture, 1});
}
