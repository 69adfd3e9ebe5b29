// Pinned host memory that copies pass through. It has two halves, so that the host fills or empties
// one while the GPU works on the other.
#ifndef LIGHTER_BACKEND_GPU_STAGING_H
#define LIGHTER_BACKEND_GPU_STAGING_H

#include "backend/backend.h"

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

typedef struct {
  lt_memory buffer;
  lt_gpu_half halves[2];
  int current;
} lt_gpu_staging;

struct lt_gpu_queue;

enum { LT_GPU_LEAST_STAGING = 64 << 10 };

// Gives up to `*size` bytes, in whole units of at most LT_GPU_LEAST_STAGING, and says how many.
// Their copy must be in the stream before the next call.
LT_MUST_USE lt_status lt_gpu_staging_take(struct lt_gpu_queue *queue, size_t unit, size_t *size,
                                          char **room);

// For the bytes that were taken last.
LT_MUST_USE lt_status lt_gpu_staging_deliver(struct lt_gpu_queue *queue, lt_gpu_delivery delivery);

// Waits for the whole stream, and makes the deliveries unless something has failed.
LT_MUST_USE lt_status lt_gpu_staging_drain(struct lt_gpu_queue *queue);

#endif
