#include "backend/gpu/kernel.h"

#include "backend/gpu/image.h"
#include "backend/gpu/submit.h"

#include <stdio.h>

typedef struct {
  uint8_t uses_state_machine, may_nest, mode;
  int32_t least_threads, most_threads, least_teams, most_teams;
  int32_t reduction_size, reduction_slots;
} stored_environment;

enum { ENVIRONMENT_WITH_SLOTS = 48 }; // with the pointers that follow

lt_gpu_kernel *lt_gpu_kernel_create(lt_gpu_image *image, const char *name) {
  size_t size = strlen(name) + 1;
  lt_gpu_kernel *kernel = calloc(1, sizeof *kernel + size);
  if (!kernel) return NULL;
  memcpy(kernel->name, name, size);
  kernel->image = image;
  kernel->next = image->kernels;
  return image->kernels = kernel;
}

// Reads the start of the variable that has the kernel's name and `suffix`. `*found` is its size.
static lt_status read_companion(const lt_gpu_kernel *kernel, const char *suffix, lt_range value,
                                size_t *found) {
  char *name;
  if (asprintf(&name, "%s%s", kernel->name, suffix) < 0) return lt_out_of_memory();
  lt_gpu_device *device = kernel->image->device;
  lt_range global = {0};
  lt_status status = device->driver->find_global(kernel->image->module, name, &global);
  free(name);
  *found = global.size;
  if (status || !*found) return status;
  return lt_gpu_run(
      device,
      (lt_op){LT_OP_COPY_OUT, 0, value.address, global.address, LT_MIN(value.size, global.size)},
      NULL);
}

static uint32_t positive(int32_t value) { return value > 0 ? (uint32_t)value : 0; }

static lt_status read_mode(lt_gpu_kernel *kernel) {
  stored_environment stored = {0};
  size_t size, old_size = 0;
  LT_TRY(read_companion(kernel, "_kernel_environment",
                        (lt_range){(uintptr_t)&stored, sizeof stored}, &size));
  if (!size)
    LT_TRY(read_companion(kernel, "_exec_mode", (lt_range){(uintptr_t)&stored.mode, 1}, &old_size));
  if (stored.mode > LT_GPU_MADE_SPMD && stored.mode != LT_GPU_SPMD_LOOPLESS)
    return lt_fail("it has the unknown execution mode %d", stored.mode);
  kernel->mode = stored.mode;
  kernel->has_environment = size;
  kernel->has_old_mode = old_size;
  kernel->least_threads = positive(stored.least_threads);
  kernel->most_threads = positive(stored.most_threads);
  kernel->reduction_size = positive(stored.reduction_size);
  kernel->reduction_slots = size >= ENVIRONMENT_WITH_SLOTS ? positive(stored.reduction_slots) : 0;
  return LT_OK;
}

static lt_status prepare(lt_gpu_kernel *kernel) {
  const lt_gpu_image *image = kernel->image;
  if (!kernel->function.handle)
    LT_TRY(image->device->driver->find_function(image->module, kernel->name, &kernel->function));
  if (!kernel->function.handle) return lt_fail("the device image does not have it");
  LT_TRY(read_mode(kernel));
  kernel->is_prepared = true;
  return LT_OK;
}

lt_status lt_gpu_kernel_prepare(lt_gpu_kernel *kernel) {
  if (LT_LIKELY(kernel->is_prepared)) return LT_OK;
  lt_mutex_lock(&kernel->image->preparing);
  lt_status status = kernel->is_prepared ? LT_OK : prepare(kernel);
  lt_mutex_unlock(&kernel->image->preparing);
  return status;
}
