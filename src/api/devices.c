// The routines that ask about devices, or pause them.
#include "api/export.h"
#include "api/routines.h"
#include "base/log.h"
#include "host/root_thread.h"
#include "runtime/dispatch.h"
#include "runtime/pause.h"

#include <inttypes.h>
#include <string.h>

static const char host_uid[] = "HOST";

// libomp answers the program's calls of the next three with this one.
LT_EXPORT int __tgt_get_num_devices(void) { return lt_dispatch_device_count(); }
LT_EXPORT int omp_get_num_devices(void) { return lt_dispatch_device_count(); }
LT_EXPORT int omp_get_initial_device(void) { return lt_dispatch_device_count(); }
LT_EXPORT int omp_get_device_num(void) { return lt_dispatch_device_count(); }

LT_EXPORT const char *omp_get_uid_from_device(int number) {
  lt_device *device;
  // This routine is defined to answer omp_invalid_device, the result of a failed look-up by uid.
  if (number == LT_DEVICE_INVALID || !lt_routine_device(number, __func__, &device)) return NULL;
  return device ? lt_devices.slots[number].traits.uid : host_uid;
}

LT_EXPORT int omp_get_device_from_uid(const char *uid) {
  int count = lt_dispatch_device_count();
  for (int number = 0; uid && number < count; number++)
    if (strcmp(uid, lt_devices.slots[number].traits.uid) == 0) return number;
  return uid && strcmp(uid, host_uid) == 0 ? count : LT_DEVICE_INVALID;
}

// Such memory belongs to a contention group; a parallel team has none of its own.
LT_EXPORT size_t omp_get_gprivate_limit(int number, int access_group) {
  enum { CONTENTION_GROUP = 0 };
  lt_device *device;
  if (!lt_routine_device(number, __func__, &device) || !device ||
      access_group != CONTENTION_GROUP || !device->backend->team_memory_limit)
    return 0;
  return device->backend->team_memory_limit(device->handle);
}

// libomp's omp_pause_resource passes on every device number but the host's own.
LT_EXPORT int tgt_pause_resource(int kind, int number) {
  enum { SOFT = 1, HARD = 2, ALL_DEVICES = -11 };
  lt_device *device;
  if (kind == HARD && (number == LT_DEVICE_INITIAL || number == ALL_DEVICES)) lt_root_threads_end();
  if (number == LT_DEVICE_INITIAL) return lt_host.pause(kind);
  if (kind != SOFT && kind != HARD) return number != ALL_DEVICES;
  if (number == ALL_DEVICES) return !lt_pause_devices(0, lt_devices.count, kind == HARD);
  if (!lt_routine_device(number, "omp_pause_resource", &device)) return 1;
  return !lt_pause_devices(number, number, kind == HARD);
}

// ROCm's own. Code from amdclang sizes the buffers of its reductions by it.
LT_EXPORT int ompx_get_team_procs(int number) {
  lt_device *device;
  if (!lt_routine_device(number, __func__, &device) || !device) return 1;
  lt_device_info info;
  device->backend->describe(lt_devices.slots[number].index, &info);
  return info.compute_units;
}

LT_EXPORT int __tgt_print_device_info(int64_t number) {
  lt_device *device;
  if (number != (int)number || !lt_routine_device((int)number, __func__, &device) || !device)
    return 0;
  lt_device_info info;
  device->backend->describe(lt_devices.slots[number].index, &info);
  lt_log_report("device %d: %s, %s, %s, %d compute units, %" PRIu64 " MiB", device->number,
                device->traits.uid, info.name, lt_target_name(device->traits.target).text,
                info.compute_units, info.memory_bytes / LT_MIB);
  return 1;
}
