#include "backend/gpu/launch.h"

#include "backend/gpu/image.h"
#include "base/source.h"

static lt_gpu_image *image_of(const lt_gpu_kernel *kernel) {
  return (lt_gpu_image *)kernel->base.image;
}

static lt_status prepare_locked(lt_gpu_kernel *kernel) {
  const lt_gpu_image *image = image_of(kernel);
  if (!kernel->function.handle)
    LT_TRY(image->device->driver->find_function(image->module, kernel->name, &kernel->function));
  if (!kernel->function.handle) return lt_fail("the device image does not have it");
  kernel->base.most_threads = kernel->function.most_threads;
  kernel->base.warp_size = kernel->function.warp_size;
  kernel->base.static_team_memory = kernel->function.static_team_memory;
  LT_TRY(image->abi->prepare(&kernel->base));
  kernel->is_prepared = true;
  return LT_OK;
}

static lt_status prepare(lt_gpu_kernel *kernel) {
  if (LT_LIKELY(kernel->is_prepared)) return LT_OK;
  lt_mutex_lock(&image_of(kernel)->preparing);
  lt_status status = kernel->is_prepared ? LT_OK : prepare_locked(kernel);
  lt_mutex_unlock(&image_of(kernel)->preparing);
  return status;
}

lt_status lt_gpu_launch(lt_gpu_queue *queue, const lt_launch *request) {
  lt_gpu_kernel *kernel = request->kernel;
  const lt_gpu_image *image = image_of(kernel);
  lt_gpu_grid grid;
  lt_bytes parameters;
  queue->kernel = kernel;
  image->abi->begin_launch(kernel->base.image);
  LT_TRY(prepare(kernel));
  LT_TRY(
      image->abi->arrange(&kernel->base, request, (lt_backend_queue *)queue, &grid, &parameters));
  return queue->device->driver->launch(queue->stream, kernel->function.handle, &grid, parameters);
}

lt_status lt_gpu_launch_shape(const lt_launch *request, lt_launch_shape *shape) {
  lt_gpu_kernel *kernel = request->kernel;
  LT_TRY(lt_gpu_enter(image_of(kernel)->device));
  LT_TRY(prepare(kernel));
  return image_of(kernel)->abi->shape(&kernel->base, request, shape);
}

void lt_gpu_launch_end(lt_gpu_queue *queue) {
  if (queue->kernel) image_of(queue->kernel)->abi->end_launch(queue->kernel->base.image);
}

lt_status lt_gpu_blame(const lt_gpu_queue *queue, lt_status failure) {
  int number = queue->device->facts.place.number;
  if (!queue->kernel) return lt_status_wrap(failure, "a copy failed on device %d", number);
  const char *name = queue->kernel->name;
  if (!lt_source_kernel_line(name))
    return lt_status_wrap(failure, "the kernel %.300s failed on device %d", name, number);
  return lt_status_wrap(failure, "the kernel %.300s, from line %u, failed on device %d", name,
                        lt_source_kernel_line(name), number);
}
