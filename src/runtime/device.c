#include "runtime/device.h"

#include "base/settings.h"
#include "base/usage.h"
#include "host/policy.h"
#include "runtime/registry.h"

#include <string.h>

struct lt_device_list lt_devices;

static pthread_once_t survey_once = PTHREAD_ONCE_INIT;
static LT_VECTOR(lt_device_slot) machine;
static lt_status survey_failure;

static void survey_machine(void) {
  lt_usage_report();
  survey_failure = lt_settings_load();
  for (const lt_backend *const *backend = lt_backends; !survey_failure && *backend; backend++) {
    int count = (*backend)->count_devices();
    if (!LT_VECTOR_RESERVE(machine, (size_t)count)) survey_failure = lt_out_of_memory();
    for (int index = 0; !survey_failure && index < count; index++)
      LT_VECTOR_NEXT(machine) = (lt_device_slot){*backend, index, (*backend)->traits(index), NULL};
  }
}

static bool can_serve(const lt_device_slot *device) {
  if ((lt_registry_requirements() & LT_REQUIRES_SHARED_MEMORY) &&
      !device->traits.reaches_host_memory)
    return false;
  const lt_library *library = lt_registry_after(0);
  if (!library) return true;
  while (library && !lt_library_runs_on(library, device->traits.target))
    library = lt_registry_after(library->serial);
  return library != NULL;
}

static lt_status offer_locked(lt_status *why_none) {
  lt_device_slot *slots = calloc(machine.count, sizeof *slots);
  if (!slots) return lt_out_of_memory();
  int count = 0;
  LT_FOR_EACH(const lt_device_slot, device, machine)
    if (can_serve(device)) slots[count++] = *device;
  if (count == 0) {
    free(slots);
    if (lt_registry_after(0)) *why_none = lt_library_explain_misfit(lt_registry_after(0));
    return LT_OK;
  }
  lt_devices.slots = slots;
  lt_devices.count = count;
  return LT_OK;
}

lt_status lt_devices_offer(int *count, lt_status *why_none) {
  pthread_once(&survey_once, survey_machine);
  if (survey_failure) return lt_fail("%s", lt_status_text(survey_failure));
  lt_status status = LT_OK;
  if (machine.count && lt_host_policy() != LT_POLICY_DISABLED) {
    lt_registry_lock();
    if (lt_devices.count == 0) status = offer_locked(why_none);
    lt_registry_unlock();
  }
  if (!status) *count = lt_devices.count;
  return status;
}

static lt_status create_device(int number, lt_device **created) {
  const lt_device_slot *slot = &lt_devices.slots[number];
  lt_device *device = aligned_alloc(_Alignof(lt_device), sizeof *device);
  if (!device) return lt_out_of_memory();
  memset(device, 0, sizeof *device);
  lt_device_place place = {number, lt_devices.count};
  lt_status status = slot->backend->open(slot->index, place, &device->handle);
  if (status) {
    free(device);
    return lt_status_wrap(status, "cannot open device %d", number);
  }
  device->number = number;
  device->backend = slot->backend;
  device->traits = slot->traits;
  lt_pool_init(&device->pool, slot->backend, device->handle,
               lt_setting_value(LT_SETTING_POOL_LIMIT));
  device->table.always_attaches = lt_setting_value(LT_SETTING_ATTACH_ALWAYS);
  *created = device;
  return LT_OK;
}

lt_status lt_device_open(int number, lt_device **device) {
  lt_device_slot *slot = &lt_devices.slots[number];
  lt_status status = LT_OK;
  if (!slot->opened) {
    lt_registry_lock();
    lt_device *created = NULL;
    if (!slot->opened) status = create_device(number, &created);
    if (created) slot->opened = created;
    lt_registry_unlock();
  }
  if (!status) *device = slot->opened;
  return status;
}

lt_device *lt_device_next_open(const lt_device *previous) {
  for (int number = previous ? previous->number + 1 : 0; number < lt_devices.count; number++)
    if (lt_devices.slots[number].opened) return lt_devices.slots[number].opened;
  return NULL;
}

void lt_devices_trim_pools(void) {
  LT_FOR_EACH_OPEN_DEVICE(device) lt_pool_trim(&device->pool);
}

bool lt_device_take_under_pressure(lt_device *device, lt_need need, lt_block *block) {
  lt_mutex_unlock(&device->pool.lock);
  // CPU devices draw on one memory, so another's pool may hold what is missing.
  lt_devices_trim_pools();
  lt_mutex_lock(&device->pool.lock);
  return lt_pool_take(&device->pool, need, block);
}
