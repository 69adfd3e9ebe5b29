// A GPU's kernel, and what its image says about how to launch it.
#ifndef LIGHTER_BACKEND_GPU_KERNEL_H
#define LIGHTER_BACKEND_GPU_KERNEL_H

#include "backend/gpu/driver.h"

typedef enum {
  LT_GPU_BARE = 0,          // it gets the grid that it asks for
  LT_GPU_GENERIC = 1,       // each team starts on one thread, in a warp of its own
  LT_GPU_SPMD = 2,          // all threads start together
  LT_GPU_MADE_SPMD = 3,     // generic, as the optimiser has changed it
  LT_GPU_SPMD_LOOPLESS = 6, // each thread runs one iteration at most
} lt_gpu_mode;

typedef struct lt_gpu_kernel {
  struct lt_gpu_image *image;
  struct lt_gpu_kernel *next; // in its image
  atomic_bool is_prepared;    // the rest is filled at its first launch, but for the name

  lt_gpu_function_facts function;
  lt_gpu_mode mode;
  uint32_t least_threads, most_threads; // 0 if unset
  uint32_t reduction_size;              // of one team's values
  uint32_t reduction_slots;             // 0 from clang 23 on, where each team has its own
  bool has_environment, has_old_mode;   // from clang 18 on, and up to 17
  char name[];
} lt_gpu_kernel;

// Asks the driver nothing, so that an image's unused kernels cost nothing. Null when out of memory.
lt_gpu_kernel *lt_gpu_kernel_create(struct lt_gpu_image *image, const char *name);

// The caller has entered the device.
LT_MUST_USE lt_status lt_gpu_kernel_prepare(lt_gpu_kernel *kernel);

#endif
