// The operations that every GPU back end has in common.
#ifndef LIGHTER_BACKEND_GPU_GPU_H
#define LIGHTER_BACKEND_GPU_GPU_H

#include "backend/gpu/queue.h"

// An image that is loaded on a GPU.
typedef struct lt_gpu_image {
  lt_kernel_image base;
  const lt_kernel_abi *abi; // null until it has been opened
  lt_gpu_device *device;
  lt_gpu_module *module;
  lt_mutex preparing; // its kernels
  struct lt_gpu_kernel *kernels;
  // For the kernels that take turns. Each follows the queue of the one before, which must get no
  // more work then. So the lock is held from a launch to the end of its batch's submission.
  lt_mutex turn_lock;
  lt_gpu_queue *last_turn;      // until it is finished; under the device's `queue_lock`
  LT_VECTOR(uintptr_t) globals; // those among the device's regions
} lt_gpu_image;

// The driver is asked nothing before the first launch, so that unused kernels cost nothing.
typedef struct lt_gpu_kernel {
  lt_kernel base;
  struct lt_gpu_kernel *next; // in its image
  lt_gpu_function_facts function;
  atomic_bool is_prepared;
  char name[];
} lt_gpu_kernel;

lt_status lt_gpu_check_image(const lt_image *image, void **facts);
lt_status lt_gpu_load_image(lt_backend_device *device, const lt_image *copy, const void *facts,
                            lt_backend_image **loaded);
lt_status lt_gpu_find_global(lt_backend_image *loaded, const char *name, size_t size,
                             uintptr_t *address);
lt_status lt_gpu_find_kernel(lt_backend_image *loaded, const char *name, void **kernel);
lt_status lt_gpu_start_image(lt_backend_image *loaded, const lt_image_extras *extras);
void lt_gpu_stop_image(lt_backend_image *loaded);
void lt_gpu_unload_image(lt_backend_image *loaded);

// What a back end's `open` calls.
LT_MUST_USE lt_status lt_gpu_open(const lt_gpu_driver *driver, int index, lt_device_place place,
                                  lt_backend_device **device);

size_t lt_gpu_team_memory_limit(lt_backend_device *device);
lt_status lt_gpu_check_driver(lt_backend_device *device);
void lt_gpu_after_fork(void);

// All of an lt_backend but `kind`, `machine`, `count_devices`, `traits`, `describe` and `open`.
#define LT_GPU_OPERATIONS                                                                          \
  .has_high_latency = true, .check_image = lt_gpu_check_image, .load_image = lt_gpu_load_image,    \
  .find_global = lt_gpu_find_global, .find_kernel = lt_gpu_find_kernel,                            \
  .start_image = lt_gpu_start_image, .stop_image = lt_gpu_stop_image,                              \
  .unload_image = lt_gpu_unload_image, .allocate = lt_gpu_allocate, .release = lt_gpu_release,     \
  .pin = lt_gpu_pin, .submit = lt_gpu_submit, .submit_after = lt_gpu_submit_after,                 \
  .test = lt_gpu_test, .finish = lt_gpu_finish, .foreign_handles = lt_gpu_foreign_handles,         \
  .foreign_wait = lt_gpu_foreign_wait, .launch_shape = lt_gpu_launch_shape,                        \
  .team_memory_limit = lt_gpu_team_memory_limit, .check_driver = lt_gpu_check_driver,              \
  .after_fork = lt_gpu_after_fork

#endif
