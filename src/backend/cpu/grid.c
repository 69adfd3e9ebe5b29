#include "backend/cpu/grid.h"

#include "backend/cpu/loader.h"
#include "backend/cpu/teams.h"

#include <stdio.h>
#include <string.h>

// The start of a kernel's environment.
typedef struct {
  uint8_t uses_state_machine, may_nest, mode;
} configuration;

enum { MODE_STARTS_ON_ONE_THREAD = 1 }; // otherwise the kernel is one parallel loop

unsigned lt_cpu_grid_needs(lt_backend_image *image, const char *kernel_name) {
  static const char suffix[] = "_kernel_environment";
  char symbol[strlen(kernel_name) + sizeof suffix];
  snprintf(symbol, sizeof symbol, "%s%s", kernel_name, suffix);
  uintptr_t address = 0;
  lt_status_free(lt_cpu_find_global(image, symbol, sizeof(configuration), &address));
  if (!address) return 0;
  bool starts_alone = ((const configuration *)address)->mode & MODE_STARTS_ON_ONE_THREAD;
  return LT_CPU_NEEDS_GRID | (starts_alone ? LT_CPU_NEEDS_MANY_TEAMS : 0);
}

typedef struct {
  void *entry;
  const uintptr_t *arguments;
  size_t count;
} team_call;

static void run_team(const int32_t *global_thread, const int32_t *team_thread,
                     const team_call *call) {
  (void)global_thread, (void)team_thread;
  lt_cpu_here.any_reduction_joins_teams = true;
  lt_cpu_invoke(call->entry, call->arguments, call->count);
}

// 0 leaves it to the device. A bare `distribute` loop has only teams to run in parallel on.
static int choose_team_count(const lt_cpu_launch *launch) {
  const lt_cpu_kernel *kernel = launch->kernel;
  if (launch->teams || kernel->device->teams || !(kernel->needs & LT_CPU_NEEDS_MANY_TEAMS))
    return launch->teams;
  int threads = omp_get_max_threads();
  return launch->trip_count ? (int)LT_MIN(launch->trip_count, (uint64_t)threads) : threads;
}

static void limit_threads(int limit) {
  if (limit > 0 && limit < lt_cpu_here.thread_limit)
    lt_cpu_here.thread_limit = lt_cpu_here.usual_width = lt_cpu_here.utmost_width = limit;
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
  team_call call = {kernel->entry, arguments, count};
  uintptr_t capture = (uintptr_t)&call;
  lt_cpu_pending =
      (lt_cpu_clauses){.teams = choose_team_count(launch), .teams_thread_limit = launch->threads};
  lt_cpu_teams(&(lt_cpu_region){&lt_no_ident, (lt_microtask *)(void *)run_team, &capture, 1});
}
