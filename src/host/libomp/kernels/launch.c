#include "host/libomp/kernels/launch.h"

#include "base/stack.h"
#include "host/libomp/archer.h"
#include "host/libomp/kernels/imports.h"
#include "host/libomp/kernels/league.h"
#include "host/libomp/team.h"
#include "host/root_thread.h"

#include <stdio.h>
#include <string.h>

#define NO_ENVIRONMENT UINTPTR_MAX

static int count_threads(lt_cpu_device *device) {
  lt_cpu_device_read_icvs(device, omp_get_num_procs);
  return LT_MIN(device->icvs.task.threads, device->thread_limit);
}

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

// For a kernel that was compiled as for a GPU, which flang does for every device. It has no call
// for its teams construct: it expects to be started once for each team, and its num_teams and
// thread_limit clauses reach only the launch.
static LT_NOINLINE void run_grid(const lt_cpu_launch *launch, const uintptr_t *arguments,
                                 size_t count) {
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

typedef struct {
  lt_cpu_launch *launch;
  const uintptr_t *arguments;
  size_t count;
  int thread_limit;
} kernel_call;

// Returns whom the thread has worked for so far.
static inline lt_cpu_thread work_for(lt_cpu_device *device) {
  lt_cpu_thread outer = lt_cpu_self;
  lt_cpu_self = (lt_cpu_thread){device, outer.owner, device->detour_targets};
  return outer;
}

// libomp would apply a thread_limit clause to the league's own fork. And a team's workers free the
// tasks of its leader.
static bool must_fork_apart(const kernel_call *call) {
  const lt_cpu_kernel *kernel = call->launch->kernel;
  return call->thread_limit < kernel->device->thread_limit ||
         ((kernel->needs & LT_CPU_MAKES_TASKS) && lt_host_thread_may_end());
}

static void run_as_initial_thread(void *argument) {
  const kernel_call *call = argument;
  lt_cpu_launch *launch = call->launch;
  const lt_cpu_kernel *kernel = launch->kernel;
  lt_cpu_context outer = lt_cpu_here;
  lt_cpu_thread outer_self = work_for(kernel->device);
  lt_cpu_here = (lt_cpu_context){.history = &launch->kernel->history,
                                 .launch = launch,
                                 .team_memory_size = launch->team_memory_size,
                                 .needs = kernel->needs | kernel->device->needs_of_counterparts,
                                 .global_thread = __kmpc_global_thread_num(&lt_no_ident),
                                 .team_count = 1,
                                 .forks_apart = must_fork_apart(call)};
  lt_cpu_initial initial;
  lt_cpu_team start = lt_cpu_team_of(kernel->device->icvs.task.threads, call->thread_limit);
  lt_cpu_team_begin(&start, &initial);
  void *team_memory = launch->team_memory_size ? lt_cpu_provide_team_memory() : NULL;
  if (kernel->needs & LT_CPU_NEEDS_GRID) run_grid(launch, call->arguments, call->count);
  else lt_cpu_invoke(kernel->entry, call->arguments, call->count);
  if (team_memory) free(team_memory);
  lt_cpu_team_end();
  lt_cpu_here = outer;
  lt_cpu_self = outer_self;
}

static LT_NOINLINE void run_initial(lt_cpu_launch *launch, const uintptr_t *arguments,
                                    size_t count) {
  lt_cpu_device *device = launch->kernel->device;
  lt_cpu_device_read_icvs(device, omp_get_num_procs);
  // libomp knows of a thread_limit clause on the target construct itself.
  int clause_limit = omp_get_thread_limit();
  kernel_call call = {launch, arguments, count, LT_MIN(clause_limit, device->thread_limit)};
  if (!lt_libomp_is_helper_thread() || !lt_root_thread_run(run_as_initial_thread, &call))
    run_as_initial_thread(&call);
}

// Only a detour can tell where such a kernel runs.
static LT_NOINLINE void run_with_detours(const lt_cpu_kernel *kernel, const uintptr_t *arguments,
                                         size_t count) {
  _Atomic uintptr_t *outer = lt_cpu_self.detour_targets;
  lt_cpu_self.detour_targets = kernel->device->detour_targets;
  lt_cpu_invoke(kernel->entry, arguments, count);
  lt_cpu_self.detour_targets = outer;
}

static void run(lt_cpu_launch *launch, const uintptr_t *arguments, size_t count) {
  const lt_cpu_kernel *kernel = launch->kernel;
  if (kernel->needs | kernel->device->needs_of_counterparts) run_initial(launch, arguments, count);
  else if (LT_UNLIKELY(kernel->device->detour_targets)) run_with_detours(kernel, arguments, count);
  else lt_cpu_invoke(kernel->entry, arguments, count);
}

static inline void call(const lt_launch *request, const uintptr_t *arguments, size_t count) {
  run(&(lt_cpu_launch){.kernel = request->kernel,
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

static lt_status launch_with_room(const lt_launch *request) {
  const lt_cpu_kernel *kernel = request->kernel;
  size_t room = LT_MAX(request->stack_room, kernel->device->stack_size);
  if (LT_LIKELY(!room)) return launch(request);
  deep_launch deep = {request, LT_OK};
  lt_stack_run(room, launch_deep, &deep);
  return deep.status;
}

// Only a kernel for a grid has an environment. Its third byte is its mode.
static unsigned needs_of(lt_backend_image *image, unsigned image_needs, const char *name,
                         lt_status (*find)(lt_backend_image *, const char *, size_t, uintptr_t *)) {
  enum { MODE_AT = 2, STARTS_ON_ONE_THREAD = 1 };
  static const char suffix[] = "_kernel_environment";
  lt_archer_warn_if_missing();
  uintptr_t environment = 0;
  if (name && (image_needs & LT_CPU_NEEDS_GRID)) {
    char symbol[strlen(name) + sizeof suffix];
    snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    lt_status_free(find(image, symbol, MODE_AT + 1, &environment));
  }
  if (!environment) return image_needs & ~(unsigned)LT_CPU_NEEDS_GRID;
  uint8_t mode = ((const uint8_t *)environment)[MODE_AT];
  return image_needs | (mode & STARTS_ON_ONE_THREAD ? 0 : LT_CPU_IS_ONE_LOOP);
}

static void construct(lt_cpu_kernel *routine, const uintptr_t *arguments, size_t count) {
  run(&(lt_cpu_launch){.kernel = routine}, arguments, count);
}

// It gets its device's identity but no call to libomp, which would crash if the process ends by its
// last thread's pthread_exit.
static void destruct(lt_cpu_device *device, void *entry) {
  lt_cpu_context outer = lt_cpu_here;
  lt_cpu_thread outer_self = work_for(device);
  lt_cpu_self.owner = NULL;
  lt_cpu_here =
      (lt_cpu_context){.needs = LT_CPU_CALLS_LIBRARIES, .team.thread_limit = device->thread_limit};
  lt_cpu_invoke(entry, NULL, 0);
  lt_cpu_here = outer;
  lt_cpu_self = outer_self;
}

const lt_cpu_runtime lt_libomp_kernels = {
    .bind = lt_cpu_imports_bind,
    .needs_of = needs_of,
    .launch = launch_with_room,
    .construct = construct,
    .destruct = destruct,
    .count_threads = count_threads,
};
