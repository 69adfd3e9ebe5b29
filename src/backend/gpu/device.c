#include "backend/gpu/gpu.h"
#include "base/settings.h"
#include "host/icv.h"

static unsigned forks;

void lt_gpu_after_fork(void) { forks++; }

lt_status lt_gpu_enter(const lt_gpu_device *device) {
  if (LT_UNLIKELY(device->forks != forks))
    return lt_fail("device %d was opened before this process was forked, and a GPU's driver does "
                   "not survive that",
                   device->facts.place.number);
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
      .facts = {.place = place,
                .least_loop_threads = (uint32_t)lt_setting_value(LT_SETTING_LEAST_LOOP_THREADS),
                .spreads_long_loops = !lt_setting_value(LT_SETTING_REUSE_TEAMS),
                .teams = (uint32_t)lt_icvs_initial_count("OMP_NUM_TEAMS", place.number),
                .teams_thread_limit =
                    (uint32_t)lt_icvs_initial_count("OMP_TEAMS_THREAD_LIMIT", place.number)},
      .forks = forks};
  lt_status status = driver->open(index, &opened->context, &opened->facts.limits);
  if (status) free(opened);
  else *device = (lt_backend_device *)opened;
  return status;
}
