// An image that is loaded on a GPU.
#ifndef LIGHTER_BACKEND_GPU_IMAGE_H
#define LIGHTER_BACKEND_GPU_IMAGE_H

#include "backend/convention.h"
#include "backend/gpu/device.h"
#include "backend/gpu/kernel.h"
#include "backend/gpu/rpc.h"

typedef struct lt_gpu_image {
  lt_gpu_device *device;
  lt_gpu_module *module;
  uint16_t machine;
  lt_convention convention;
  uint32_t warp_size;  // an AMD image may be built for another than the device's own
  char *routine_names; // see routines.h
  lt_mutex preparing;  // its kernels
  lt_gpu_kernel *kernels;
  LT_VECTOR(uintptr_t) globals; // those among the device's regions

  // From its start on.
  const lt_image_extras *extras;
  lt_memory indirect_table, heap;
  lt_gpu_rpc *server;
} lt_gpu_image;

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
