#include "host/libgomp/kernels/launch.h"

#include "base/stack.h"
#include "host/libgomp/kernels/imports.h"
#include "host/libgomp/kernels/teams.h"
#include "host/root_thread.h"

#include <errno.h>

static void read_icvs(lt_task_icvs *icvs) {
  icvs->threads = lt_libgomp.omp_get_max_threads();
  icvs->dynamic = lt_libgomp.omp_get_dynamic();
  icvs->max_active_levels = lt_libgomp.omp_get_max_active_levels();
  lt_libgomp.omp_get_schedule(&icvs->schedule, &icvs->chunk);
}

static void change_icvs(const lt_task_icvs *wanted, lt_task_icvs *before) {
  read_icvs(before);
  if (wanted->threads != before->threads) lt_libgomp.omp_set_num_threads(wanted->threads);
  if (wanted->dynamic != before->dynamic) lt_libgomp.omp_set_dynamic(wanted->dynamic);
  if (wanted->max_active_levels != before->max_active_levels)
    lt_libgomp.omp_set_max_active_levels(wanted->max_active_levels);
  if (wanted->schedule != before->schedule || wanted->chunk != before->chunk)
    lt_libgomp.omp_set_schedule(wanted->schedule, wanted->chunk);
}

typedef struct {
  const lt_launch *request;
  void *owner;
} kernel_call;

// On a thread that libgomp takes for an initial one. The kernel starts with its device's ICVs, and
// leaves the thread's as they were.
static void run_here(void *argument) {
  const kernel_call *call = argument;
  const lt_launch *request = call->request;
  lt_cpu_kernel *kernel = request->kernel;
  lt_cpu_device *device = kernel->device;
  lt_cpu_thread outer = lt_cpu_self;
  lt_task_icvs of_host, of_kernel;
  int limit = request->threads > 0 ? request->threads : INT_MAX;
  lt_cpu_self = (lt_cpu_thread){device, call->owner, NULL};
  lt_gomp_here = (lt_gomp_context){device, kernel, request->parameters,
                                   LT_MIN(limit, device->thread_limit), .team_count = 1};
  change_icvs(&device->icvs.task, &of_host);
  ((lt_gomp_region *)kernel->entry)(request->parameters);
  change_icvs(&of_host, &of_kernel);
  lt_cpu_self = outer;
}

static void run_apart_if_needed(void *argument) {
  kernel_call *call = argument;
  // Only an OpenMP region can tell that it is inside the host's team.
  bool is_openmp = call->request->teams >= 0;
  if (!is_openmp || !lt_libgomp_is_in_team()) run_here(call);
  else if (!lt_root_thread_run(run_here, call)) call->request = NULL;
}

static int count_threads(lt_cpu_device *device) {
  lt_cpu_device_read_icvs(device, lt_libgomp.omp_get_num_procs);
  return LT_MIN(device->icvs.task.threads, device->thread_limit);
}

static lt_status launch(const lt_launch *request) {
  if (LT_UNLIKELY(!lt_libgomp.handle)) LT_TRY(lt_libgomp_find());
  lt_cpu_device *device = ((const lt_cpu_kernel *)request->kernel)->device;
  kernel_call call = {request, lt_cpu_self.owner};
  lt_cpu_device_read_icvs(device, lt_libgomp.omp_get_num_procs);
  lt_stack_run(LT_MAX(request->stack_room, device->stack_size), run_apart_if_needed, &call);
  return call.request ? LT_OK
                      : lt_fail("cannot start a thread for the kernel: %s", strerror(errno));
}

static unsigned
needs_of(LT_UNUSED lt_backend_image *image, unsigned image_needs, LT_UNUSED const char *name,
         LT_UNUSED lt_status (*find)(lt_backend_image *, const char *, size_t, uintptr_t *)) {
  return image_needs;
}

const lt_cpu_runtime lt_libgomp_kernels = {
    .bind = lt_gomp_imports_bind,
    .needs_of = needs_of,
    .launch = launch,
    .count_threads = count_threads,
};
