// Where a call goes: to a device, to the host, or nowhere because the program must stop.
#ifndef LIGHTER_RUNTIME_DISPATCH_H
#define LIGHTER_RUNTIME_DISPATCH_H

#include "host/host.h"
#include "runtime/code.h"

enum { LT_DEVICE_DEFAULT = -1, LT_DEVICE_INITIAL = -1, LT_DEVICE_INVALID = -2 };

// Prints the failure and ends the process with status 1.
_Noreturn void lt_stop(const char *site, lt_status failure);

int lt_dispatch_device_count(void);

lt_device *lt_dispatch_resolve_construct(int64_t number, const char *site);

// The prepared device for a construct, or null to run it on the host. Call inside the gate.
static inline lt_device *lt_dispatch_construct_device(int64_t number, const char *site) {
  if (number == LT_DEVICE_DEFAULT) number = lt_host.default_device();
  if (LT_LIKELY(number >= 0 && number < lt_devices.count)) {
    lt_device *device = lt_devices.slots[number].opened;
    if (LT_LIKELY(device && device->ready_generation == lt_registry_generation)) return device;
  }
  return lt_dispatch_resolve_construct(number, site);
}

// An lt_task_placer. It prepares the device, since the task's own thread would have to wait for the
// dynamic loader if this one is in a constructor. A failure is left for the construct to meet.
bool lt_dispatch_place_task(int64_t number, lt_task_place *place);

// The device for a routine; null for the host. For a number that names neither, this warns and
// returns false, or stops where OpenMP demands it. Call inside the gate.
bool lt_routine_device(int number, const char *routine, lt_device **device);

// The same, with the device's code loaded, so that its declare target variables are present.
bool lt_routine_prepared_device(int number, const char *routine, lt_device **device);

// Warns that a routine failed, once for each routine. Consumes `status`, and is true if it was OK.
bool lt_routine_succeeded(const char *routine, lt_status status);

#endif
