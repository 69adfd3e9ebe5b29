// A device that a worker runs, and the images and kernels loaded on it.
#ifndef LIGHTER_BACKEND_REMOTE_DEVICE_H
#define LIGHTER_BACKEND_REMOTE_DEVICE_H

#include "backend/remote/transport.h"
#include "base/mutex.h"

// Called on the thread that waits for the faulting request. False leaves the fault to be fatal.
typedef bool lt_fault_judge(void *argument, const lt_fault *fault, lt_verdict *verdict);

typedef struct {
  const lt_transport *transport;
  lt_link *link;
  lt_device_place place;
  uint16_t machine;
  int rank, index; // of its worker in an MPI job, or else 0; and among that worker's devices
  _Atomic(lt_status) fatal_fault; // why the worker was told to end
  lt_fault_judge *judge;          // optional
  void *judge_argument;

  // For surroundings.c: what the worker is kept up with, and what it was last told.
  atomic_uint followed;
  lt_mutex surroundings_lock;
  uint64_t folder_hash, environment_hash;
} lt_remote_device;

typedef struct lt_remote_kernel {
  lt_wire_kernel found;
  atomic_bool has_told_place;
  struct lt_remote_kernel *next; // in its image
  char name[];
} lt_remote_kernel;

typedef struct {
  lt_remote_device *device;
  lt_wire_image loaded;
  lt_remote_kernel *kernels;
} lt_remote_image;

lt_status lt_remote_load_image(lt_backend_device *device, const lt_image *copy, const void *facts,
                               lt_backend_image **loaded);
lt_status lt_remote_find_global(lt_backend_image *loaded, const char *name, size_t size,
                                uintptr_t *address);
lt_status lt_remote_find_kernel(lt_backend_image *loaded, const char *name, void **kernel);
uintptr_t lt_remote_image_bias(const lt_backend_image *image);
lt_status lt_remote_start_image(lt_backend_image *loaded, const lt_image_extras *extras);
void lt_remote_stop_image(lt_backend_image *loaded);
void lt_remote_unload_image(lt_backend_image *loaded);

lt_status lt_remote_submit(lt_backend_device *device, const lt_batch *batch,
                           lt_backend_queue **queue);
bool lt_remote_test(lt_backend_device *device, lt_backend_queue *queue);
lt_status lt_remote_finish(lt_backend_device *device, lt_backend_queue *queue);

// The part of an lt_backend that is the same over every transport.
#define LT_REMOTE_OPERATIONS                                                                       \
  .load_image = lt_remote_load_image, .find_global = lt_remote_find_global,                        \
  .find_kernel = lt_remote_find_kernel, .image_bias = lt_remote_image_bias,                        \
  .start_image = lt_remote_start_image, .stop_image = lt_remote_stop_image,                        \
  .unload_image = lt_remote_unload_image, .submit = lt_remote_submit, .test = lt_remote_test,      \
  .finish = lt_remote_finish

// Before the worker runs the program's code, so that what both sides print stays in order.
void lt_remote_flush_output(void);

#endif
