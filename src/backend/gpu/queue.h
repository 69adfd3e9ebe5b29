// A stream, with all that one construct needs beside it. Each is pooled, so steady use allocates
// nothing.
#ifndef LIGHTER_BACKEND_GPU_QUEUE_H
#define LIGHTER_BACKEND_GPU_QUEUE_H

#include "backend/gpu/device.h"

// A copy to the program's memory, to be made once the GPU has written the staged bytes.
typedef struct {
  uintptr_t host;
  const char *staged;
  size_t size;
  size_t row_count, host_pitch; // the staged rows have no gaps
} lt_gpu_delivery;

typedef struct {
  size_t used;
  bool is_marked; // the stream's mark of the same number follows its work
  LT_VECTOR(lt_gpu_delivery) deliveries;
} lt_gpu_half;

// Pinned host memory that copies pass through. It has two halves, so that the host fills or empties
// one while the GPU works on the other.
typedef struct {
  lt_memory buffer;
  lt_gpu_half halves[2];
  int current;
} lt_gpu_staging;

// A part of a batch's copy or store, on its way to being merged.
typedef struct {
  lt_range device;
  const lt_op *op;
} lt_gpu_piece;

typedef struct lt_gpu_queue {
  lt_gpu_device *device;
  lt_gpu_stream *stream;
  struct lt_gpu_queue *next_idle;
  lt_gpu_staging staging;
  lt_memory scratch; // for a launch's environment
  LT_VECTOR(lt_gpu_piece) pieces;
  LT_VECTOR(lt_range) fresh;

  // Of the work in progress.
  LT_VECTOR(struct lt_gpu_queue *) leaders;
  int other_holders; // under the device's lock; the last holder makes it idle
  const struct lt_gpu_kernel *kernel;
  const lt_batch *to_notify;
  uint64_t *time_ns, kernel_start_ns; // while the kernel is being timed
  bool is_notify_marked;              // else it is due after all the work
  bool is_done;                       // as a query has found
  bool has_failed;
  bool has_turn;     // it holds its image's `turn_lock`
  lt_status failure; // of a query
} lt_gpu_queue;

// An interop object has a queue to itself.
lt_status lt_gpu_foreign_handles(lt_backend_device *device, lt_foreign_handles *handles);
lt_status lt_gpu_foreign_wait(const lt_foreign_handles *handles, bool ends);

lt_status lt_gpu_submit(lt_backend_device *device, const lt_batch *batch, lt_backend_queue **queue);
lt_status lt_gpu_submit_after(lt_backend_device *device, const lt_batch *batch,
                              lt_backend_queue *const *leaders, size_t leader_count,
                              lt_backend_queue **queue);
bool lt_gpu_test(lt_backend_device *device, lt_backend_queue *queue);
lt_status lt_gpu_finish(lt_backend_device *device, lt_backend_queue *queue);

// Both steps, for a plain copy or a launch of the back end's own.
LT_MUST_USE lt_status lt_gpu_run(lt_gpu_device *device, lt_op op, const lt_launch *launch);

lt_status lt_gpu_launch_shape(const lt_launch *request, lt_launch_shape *shape);

// A run of the batch's operations that all go to the device, stores included, or all come from it.
LT_MUST_USE lt_status lt_gpu_copy_run(lt_gpu_queue *queue, const lt_batch *batch,
                                      const lt_op *first, const lt_op *end);

// Writes bytes that need not outlast the call.
LT_MUST_USE lt_status lt_gpu_copy_bytes(lt_gpu_queue *queue, uintptr_t to, const void *from,
                                        size_t size);

// Waits for the whole stream, and makes the deliveries unless something has failed.
LT_MUST_USE lt_status lt_gpu_staging_drain(lt_gpu_queue *queue);

#endif
