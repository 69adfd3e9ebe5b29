// An image that is loaded on a GPU, and its kernels.
#ifndef LIGHTER_BACKEND_GPU_IMAGE_H
#define LIGHTER_BACKEND_GPU_IMAGE_H

#include "backend/gpu/device.h"

typedef struct lt_gpu_image {
  lt_kernel_image base;
  const lt_kernel_abi *abi; // null until it has been opened
  lt_gpu_device *device;
  lt_gpu_module *module;
  lt_mutex preparing; // its kernels
  struct lt_gpu_kernel *kernels;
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

#endif
