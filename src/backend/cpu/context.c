#include "backend/cpu/context.h"

#include "backend/cpu/grid.h"
#include "base/backoff.h"
#include "host/root_thread.h"

LT_THREAD_LOCAL lt_cpu_context lt_cpu_here;
LT_THREAD_LOCAL lt_cpu_clauses lt_cpu_pending;

enum { ICVS_UNREAD, ICVS_BEING_READ, ICVS_READ };

// Every thread costs a stack, so a small machine stops short of a GPU's limit.
enum { LEAST_THREAD_LIMIT = 256 };

static LT_COLD void read_device_icvs(lt_cpu_device *device) {
  lt_initial_icvs icvs;
  lt_icvs_initial(device->place.number, &icvs);
  int processors = omp_get_num_procs(), state = ICVS_UNREAD;
  int limit = icvs.thread_limit;
  if (!limit) limit = LT_MAX(LT_MAX(processors, icvs.task.threads), LEAST_THREAD_LIMIT);
  icvs.thread_limit = LT_MIN(limit, LT_CPU_MOST_THREADS);
  if (atomic_compare_exchange_strong(&device->icv_state, &state, ICVS_BEING_READ)) {
    device->icvs = icvs;
    device->teams = icvs.teams;
    device->teams_thread_limit = icvs.teams_thread_limit;
    device->icv_state = ICVS_READ;
  }
  for (lt_backoff backoff = {0}; device->icv_state != ICVS_READ;) lt_backoff_wait(&backoff);
}

void lt_cpu_hide_levels(void) {
  lt_cpu_here.hidden_levels = omp_get_level();
  lt_cpu_here.hidden_active_levels = omp_get_active_level();
}

void *lt_cpu_provide_team_memory(void) {
  size_t size = lt_round_up(lt_cpu_here.team_memory_size, LT_CACHE_LINE);
  lt_cpu_here.team_memory = size ? aligned_alloc(LT_CACHE_LINE, size) : NULL;
  return lt_cpu_here.team_memory;
}

typedef struct {
  lt_cpu_launch *launch;
  const uintptr_t *arguments;
  size_t count;
  int thread_limit;
} kernel_call;

// Each call to libomp costs a twentieth of a short launch, so this asks only what can matter.
static void call_with_device_icvs(const kernel_call *call) {
  const lt_cpu_kernel *kernel = call->launch->kernel;
  bool needs_all = kernel->needs & LT_CPU_NEEDS_ALL_ICVS;
  lt_task_icvs of_device = kernel->device->icvs.task, of_host = of_device;
  if (needs_all) lt_icvs_read(&of_host);
  else lt_icvs_read_team_size(&of_host);
  lt_icvs_change(&of_host, &of_device);
  void *team_memory = lt_cpu_provide_team_memory();
  if (kernel->needs & LT_CPU_NEEDS_GRID)
    lt_cpu_grid_run(call->launch, call->arguments, call->count);
  else lt_cpu_invoke(kernel->entry, call->arguments, call->count);
  if (team_memory) free(team_memory);
  if (needs_all) lt_icvs_read(&of_device);
  lt_icvs_change(&of_device, &of_host);
}

static void run_on_this_thread(void *argument) {
  const kernel_call *call = argument;
  lt_cpu_launch *launch = call->launch;
  lt_cpu_device *device = launch->kernel->device;
  int level = omp_get_level(), limit = call->thread_limit;
  bool in_host_team =
      level ? omp_get_active_level() > 0 : omp_get_num_threads() > 1 || omp_get_num_teams() > 1;
  // A region of one thread gives the kernel a team, a task and worksharing of its own.
  bool needs_region = level || in_host_team || (launch->kernel->needs & LT_CPU_NEEDS_OWN_TASK) ||
                      (omp_in_explicit_task && omp_in_explicit_task());
  int32_t thread = needs_region ? __kmpc_global_thread_num(&lt_no_ident) : 0;

  lt_cpu_context outer = lt_cpu_here;
  lt_cpu_here = (lt_cpu_context){.device = device,
                                 .launch = launch,
                                 .owner = outer.owner,
                                 .team_memory_size = launch->team_memory_size,
                                 .team_count = 1,
                                 .thread_limit = limit,
                                 .usual_width = limit,
                                 .utmost_width = limit,
                                 .forks_on_root = in_host_team};
  if (needs_region) {
    __kmpc_serialized_parallel(&lt_no_ident, thread);
    lt_cpu_hide_levels();
  }
  call_with_device_icvs(call);
  if (needs_region) __kmpc_end_serialized_parallel(&lt_no_ident, thread);
  lt_cpu_here = outer;
}

void lt_cpu_run_initial(lt_cpu_launch *launch, const uintptr_t *arguments, size_t count) {
  lt_cpu_device *device = launch->kernel->device;
  if (LT_UNLIKELY(device->icv_state != ICVS_READ)) read_device_icvs(device);
  // libomp knows of a thread_limit clause on the target construct itself.
  int clause_limit = omp_get_thread_limit();
  kernel_call call = {launch, arguments, count, LT_MIN(clause_limit, device->icvs.thread_limit)};
  if (!lt_host_is_helper_thread() || !lt_root_thread_run(run_on_this_thread, &call))
    run_on_this_thread(&call);
}
