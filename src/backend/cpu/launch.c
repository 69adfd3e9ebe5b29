#include "backend/cpu/launch.h"

#include "backend/cpu/context.h"

#define NO_ENVIRONMENT UINTPTR_MAX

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

lt_status lt_cpu_launch_kernel(const lt_launch *request) {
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
