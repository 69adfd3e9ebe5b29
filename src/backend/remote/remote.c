#include "backend/remote/remote.h"

#include "backend/cpu/cpu.h"
#include "backend/remote/call.h"
#include "backend/remote/libraries.h"
#include "backend/remote/local_link.h"
#include "backend/remote/spawn.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/pages.h"
#include "base/sanitizers.h"

#include <stdio.h>

static int count_devices(void) {
  lt_spawn_prepare();
  return lt_cpu_backend.count_devices();
}

static lt_device_traits traits(int index) {
  lt_device_traits known = lt_cpu_backend.traits(index);
  known.meets &= ~(uint64_t)LT_REQUIRES_SHARED_MEMORY;
  return known;
}

static void describe(int index, lt_device_info *info) { lt_cpu_backend.describe(index, info); }

static void warn_of_overlap(uintptr_t in_worker) {
  static const char topic;
#ifdef LIGHTER_ADDRESS_SANITIZER
  in_worker = 0; // such a worker cannot move
#endif
  if (lt_pages_are_mapped(in_worker, 1))
    lt_log_warning(NULL, &topic,
                   lt_fail("an isolated device has memory of its own at some of the host's "
                           "addresses, so a kernel that uses those goes unnoticed; allow address "
                           "randomization, or raise the stack's hard limit"));
}

static lt_status greet(lt_remote_device *device) {
  uint64_t in_worker = 0;
  lt_call call;
  lt_call_begin(&call, device);
  lt_call_ask(&call, LT_COMMAND(OPEN, 0, (uint64_t)device->place.number), (lt_bytes){0},
              (lt_range){(uintptr_t)&in_worker, sizeof in_worker});
  LT_TRY(lt_call_end(&call));
  warn_of_overlap(in_worker);
  return LT_OK;
}

static lt_status open_device(int index, lt_device_place place, lt_backend_device **opened) {
  if (lt_races_are_checked()) return lt_remote_refuse_sanitizer();
  (void)index;
  lt_remote_device *device = malloc(sizeof *device);
  if (!device) return lt_out_of_memory();
  *device =
      (lt_remote_device){.transport = &lt_local_transport, .place = place, .machine = LT_MACHINE};
  lt_status status = lt_local_link_connect(&device->link);
  if (!status) status = greet(device);
  if (status && device->link) lt_local_link_close(device->link);
  if (status) free(device);
  else *opened = (lt_backend_device *)device;
  return status;
}

static bool allocate(lt_backend_device *handle, lt_memory *memory) {
  const lt_remote_device *device = (lt_remote_device *)handle;
  return lt_local_link_allocate(device->link, memory);
}

static void release(lt_backend_device *handle, lt_memory memory) {
  const lt_remote_device *device = (lt_remote_device *)handle;
  lt_local_link_release(device->link, memory);
}

static lt_status foreign_handles(lt_backend_device *device, lt_foreign_handles *handles) {
  return lt_cpu_backend.foreign_handles(device, handles);
}

const lt_backend lt_isolated_backend = {
    .kind = "isolated",
    .machine = LT_MACHINE,
    .count_devices = count_devices,
    .traits = traits,
    .describe = describe,
    .open = open_device,
    .allocate = allocate,
    .release = release,
    .foreign_handles = foreign_handles,
    .after_fork = lt_local_links_forget,
    LT_REMOTE_OPERATIONS,
};
