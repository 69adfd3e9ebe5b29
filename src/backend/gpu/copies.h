// Turning a batch's copies and stores into few copies of the driver's.
//
// Pieces that are neighbours on the device travel together through the staging buffer. A gap
// between them is read along, or written along where the batch says that it holds nothing yet.
#ifndef LIGHTER_BACKEND_GPU_COPIES_H
#define LIGHTER_BACKEND_GPU_COPIES_H

#include "backend/gpu/queue.h"

// A run of the batch's operations that all go to the device, stores included, or all come from it.
LT_MUST_USE lt_status lt_gpu_copy_run(lt_gpu_queue *queue, const lt_batch *batch,
                                      const lt_op *first, const lt_op *end);

// Writes bytes that need not outlast the call.
LT_MUST_USE lt_status lt_gpu_copy_bytes(lt_gpu_queue *queue, uintptr_t to, const void *from,
                                        size_t size);

#endif
