// Launching a kernel on a GPU, as its image's table arranges it.
#ifndef LIGHTER_BACKEND_GPU_LAUNCH_H
#define LIGHTER_BACKEND_GPU_LAUNCH_H

#include "backend/gpu/queue.h"

// A queue takes one launch, which lt_gpu_launch_end follows once it has been waited for.
LT_MUST_USE lt_status lt_gpu_launch(lt_gpu_queue *queue, const lt_launch *request);
void lt_gpu_launch_end(lt_gpu_queue *queue);

// Adds to a failure which device it was on, and which kernel the queue was running.
LT_FAILURE lt_status lt_gpu_blame(const lt_gpu_queue *queue, lt_status failure);

lt_status lt_gpu_launch_shape(const lt_launch *request, lt_launch_shape *shape);

#endif
