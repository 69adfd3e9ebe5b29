// Putting a batch into a stream, and waiting for it once.
#ifndef LIGHTER_BACKEND_GPU_SUBMIT_H
#define LIGHTER_BACKEND_GPU_SUBMIT_H

#include "backend/gpu/device.h"

lt_status lt_gpu_submit(lt_backend_device *device, const lt_batch *batch, lt_backend_queue **queue);
lt_status lt_gpu_submit_after(lt_backend_device *device, const lt_batch *batch,
                              lt_backend_queue *const *leaders, size_t leader_count,
                              lt_backend_queue **queue);
bool lt_gpu_test(lt_backend_device *device, lt_backend_queue *queue);
lt_status lt_gpu_finish(lt_backend_device *device, lt_backend_queue *queue);

// Both steps, for a plain copy or a launch of the back end's own.
LT_MUST_USE lt_status lt_gpu_run(lt_gpu_device *device, lt_op op, const lt_launch *launch);

#endif
