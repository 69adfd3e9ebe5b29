// A stream, with all that one construct needs beside it. Each is pooled, so steady use allocates
// nothing.
#ifndef LIGHTER_BACKEND_GPU_QUEUE_H
#define LIGHTER_BACKEND_GPU_QUEUE_H

#include "backend/gpu/device.h"
#include "backend/gpu/staging.h"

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
  bool is_notify_marked; // else it is due after all the work
  bool is_done;          // as a query has found
  bool has_failed;
  lt_status failure; // of a query
} lt_gpu_queue;

// Enters the device too.
LT_MUST_USE lt_status lt_gpu_queue_take(lt_gpu_device *device, lt_gpu_queue **queue);

// Keeps the leader from being used again until `queue` is returned.
LT_MUST_USE lt_status lt_gpu_queue_follow(lt_gpu_queue *queue, lt_gpu_queue *leader);

// Its stream is idle.
void lt_gpu_queue_return(lt_gpu_queue *queue);
// Its stream could not be waited for and may still be at work, so it is kept but never used again.
void lt_gpu_queue_retire(lt_gpu_queue *queue);

// An interop object has a queue to itself.
lt_status lt_gpu_foreign_handles(lt_backend_device *device, lt_foreign_handles *handles);
lt_status lt_gpu_foreign_wait(const lt_foreign_handles *handles, bool ends);

#endif
