#include "backend/cpu/launch.h"

#include "backend/cpu/grid.h"
#include "base/backoff.h"
#include "base/stack.h"
#include "host/root_thread.h"

#define NO_ENVIRONMENT UINTPTR_MAX

enum { ICVS_UNREAD, ICVS_BEING_READ, ICVS_READ };

// Every thread costs a stack, so a small machine stops short of a GPU's limit.
enum { LEAST_THREAD_LIMIT = 256 };

static LT_COLD void read_device_icvs(lt_cpu_device *device) {
  lt_initial_icvs icvs;
  lt_icvs_initial(device->place.number, &icvs);
  int processors = omp_get_num_procs(), state = ICVS_UNREAD;
  int limit = icvs.thread_limit;
  if (!limit) limit = LT_MAX(LT_MAX(processors, icvs.task.threads), LEAST_THREAD_LIMIT);
  if (atomic_compare_exchange_strong(&device->icv_state, &state, ICVS_BEING_READ)) {
    device->icvs = icvs;
    device->thread_limit = LT_MIN(limit, LT_CPU_MOST_THREADS);
    device->teams = icvs.teams;
    device->teams_thread_limit = icvs.teams_thread_limit;
    device->icv_state = ICVS_READ;
  }
  for (lt_backoff backoff = {0}; device->icv_state != ICVS_READ;) lt_backoff_wait(&backoff);
}

int lt_cpu_device_threads(lt_cpu_device *device) {
  if (LT_UNLIKELY(device->icv_state != ICVS_READ)) read_device_icvs(device);
  return LT_MIN(device->icvs.task.threads, device->thread_limit);
}

typedef struct {
  lt_cpu_launch *launch;
  const uintptr_t *arguments;
  size_t count;
  int thread_limit;
} kernel_call;

static void run_as_initial_thread(void *argument) {
  const kernel_call *call = argument;
  lt_cpu_launch *launch = call->launch;
  const lt_cpu_kernel *kernel = launch->kernel;
  lt_cpu_context outer = lt_cpu_here;
  lt_cpu_here = (lt_cpu_context){.device = kernel->device,
                                 .history = &launch->kernel->history,
                                 .launch = launch,
                                 .owner = outer.owner,
                                 .detour_targets = kernel->device->detour_targets,
                                 .team_memory_size = launch->team_memory_size,
                                 .needs = kernel->needs | kernel->device->needs_of_counterparts,
                                 .global_thread = __kmpc_global_thread_num(&lt_no_ident),
                                 .team_count = 1,
                                 // libomp would apply the clause to the league's own fork.
                                 .forks_apart = call->thread_limit < kernel->device->thread_limit};
  lt_cpu_initial initial;
  lt_cpu_team start = lt_cpu_team_of(kernel->device->icvs.task.threads, call->thread_limit);
  lt_cpu_team_begin(&start, &initial);
  void *team_memory = launch->team_memory_size ? lt_cpu_provide_team_memory() : NULL;
  if (kernel->needs & LT_CPU_NEEDS_GRID) lt_cpu_grid_run(launch, call->arguments, call->count);
  else lt_cpu_invoke(kernel->entry, call->arguments, call->count);
  if (team_memory) free(team_memory);
  lt_cpu_team_end();
  lt_cpu_here = outer;
}

static LT_NOINLINE void run_initial(lt_cpu_launch *launch, const uintptr_t *arguments,
                                    size_t count) {
  lt_cpu_device *device = launch->kernel->device;
  if (LT_UNLIKELY(device->icv_state != ICVS_READ)) read_device_icvs(device);
  // libomp knows of a thread_limit clause on the target construct itself.
  int clause_limit = omp_get_thread_limit();
  kernel_call call = {launch, arguments, count, LT_MIN(clause_limit, device->thread_limit)};
  if (!lt_host_is_helper_thread() || !lt_root_thread_run(run_as_initial_thread, &call))
    run_as_initial_thread(&call);
}

// Only a detour can tell where such a kernel runs.
static LT_NOINLINE void run_with_detours(const lt_cpu_kernel *kernel, const uintptr_t *arguments,
                                         size_t count) {
  _Atomic uintptr_t *outer = lt_cpu_here.detour_targets;
  lt_cpu_here.detour_targets = kernel->device->detour_targets;
  lt_cpu_invoke(kernel->entry, arguments, count);
  lt_cpu_here.detour_targets = outer;
}

void lt_cpu_run(lt_cpu_launch *launch, const uintptr_t *arguments, size_t count) {
  const lt_cpu_kernel *kernel = launch->kernel;
  if (kernel->needs | kernel->device->needs_of_counterparts) run_initial(launch, arguments, count);
  else if (LT_UNLIKELY(kernel->device->detour_targets)) run_with_detours(kernel, arguments, count);
  else lt_cpu_invoke(kernel->entry, arguments, count);
}

static inline void call(const lt_launch *request, const uintptr_t *arguments, size_t count) {
  lt_cpu_run(&(lt_cpu_launch){.kernel = request->kernel,
                              .trip_count = request->trip_count,
                              .team_memory_size = request->team_memory,
                              .teams = request->teams,
                              .threads = request->threads},
             arguments, count);
}

// From clang 23 on, a kernel's one argument is an array with the address of each parameter.
static LT_NOINLINE void call_through_array(const lt_launch *request) {
  size_t count = request->parameter_count;
  uintptr_t addresses[count + 1], array = (uintptr_t)addresses;
  if (count) request->parameters[count - 1] = NO_ENVIRONMENT;
  for (size_t i = 0; i < count; i++) addresses[i] = (uintptr_t)&request->parameters[i];
  call(request, &array, 1);
}

static inline lt_status launch(const lt_launch *request) {
  const lt_cpu_kernel *kernel = request->kernel;
  lt_environment_place place = request->environment;
  LT_TRY(lt_convention_settle(kernel->convention, &place));
  if (place == LT_ENVIRONMENT_LAST) {
    call_through_array(request);
    return LT_OK;
  }
  size_t extra = place == LT_ENVIRONMENT_FIRST;
  request->parameters[-1] = NO_ENVIRONMENT;
  call(request, request->parameters - extra, request->parameter_count + extra);
  return LT_OK;
}

typedef struct {
  const lt_launch *request;
  lt_status status;
} deep_launch;

static void launch_deep(void *argument) {
  deep_launch *deep = argument;
  deep->status = launch(deep->request);
}

lt_status lt_cpu_launch_kernel(const lt_launch *request) {
  const lt_cpu_kernel *kernel = request->kernel;
  size_t room = LT_MAX(request->stack_room, kernel->device->stack_size);
  if (LT_LIKELY(!room)) return launch(request);
  deep_launch deep = {request, LT_OK};
  lt_stack_run(room, launch_deep, &deep);
  return deep.status;
}
