#include "backend/gpu/gpu.h"
#include "backend/gpu/queue.h"
#include "base/settings.h"
#include "host/icv.h"

static unsigned forks;

void lt_gpu_after_fork(void) { forks++; }

lt_status lt_gpu_enter(const lt_gpu_device *device) {
  if (LT_UNLIKELY(device->forks != forks))
    return lt_fail("device %d was opened before this process was forked, and a GPU's driver does "
                   "not survive that",
                   device->place.number);
  return device->driver->enter ? device->driver->enter(device->context) : LT_OK;
}

bool lt_gpu_try_enter(const lt_gpu_device *device) {
  lt_status status = lt_gpu_enter(device);
  lt_status_free(status);
  return !status;
}

lt_status lt_gpu_open(const lt_gpu_driver *driver, int index, lt_device_place place,
                      lt_backend_device **device) {
  lt_gpu_device *opened = aligned_alloc(_Alignof(lt_gpu_device), sizeof *opened);
  if (!opened) return lt_out_of_memory();
  *opened = (lt_gpu_device){
      .driver = driver,
      .place = place,
      .least_loop_threads = (uint32_t)lt_setting_value(LT_SETTING_LEAST_LOOP_THREADS),
      .spreads_long_loops = !lt_setting_value(LT_SETTING_REUSE_TEAMS),
      .teams = (uint32_t)lt_icvs_initial_count("OMP_NUM_TEAMS", place.number),
      .teams_thread_limit = (uint32_t)lt_icvs_initial_count("OMP_TEAMS_THREAD_LIMIT", place.number),
      .forks = forks};
  lt_status status = driver->open(index, &opened->context, &opened->limits);
  if (status) free(opened);
  else *device = (lt_backend_device *)opened;
  return status;
}

// clang does not say whether an object for `target` is for `targetsync` too, so each has a stream.
lt_status lt_gpu_foreign_handles(lt_backend_device *handle, lt_foreign_handles *handles) {
  lt_gpu_device *device = (lt_gpu_device *)handle;
  lt_gpu_queue *queue;
  LT_TRY(lt_gpu_queue_take(device, &queue));
  device->driver->foreign_handles(device->context, queue->stream, handles);
  handles->own = queue;
  return LT_OK;
}

lt_status lt_gpu_foreign_wait(const lt_foreign_handles *handles, bool ends) {
  lt_gpu_queue *queue = handles->own;
  LT_TRY(lt_gpu_enter(queue->device));
  LT_TRY(queue->device->driver->wait(queue->stream, LT_GPU_ALL_WORK));
  if (ends) lt_gpu_queue_return(queue);
  return LT_OK;
}
