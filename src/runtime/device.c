#include "runtime/device.h"

#include "base/settings.h"
#include "runtime/checking.h"
#include "runtime/recording.h"
#include "runtime/registry.h"

#include <stdio.h>
#include <string.h>

struct lt_device_list lt_devices;

static lt_label name_global(uintptr_t host) {
  lt_label name = {""};
  lt_registry_lock();
  LT_FOR_EACH_LIBRARY(library, 0)
    LT_FOR_EACH(const lt_symbol, symbol, library->symbols)
      if (symbol->host == host) snprintf(name.text, sizeof name.text, "%s", symbol->name);
  lt_registry_unlock();
  return name;
}

static lt_status create_device(int number, lt_device **created) {
  const lt_device_slot *slot = &lt_devices.slots[number];
  lt_device *device = aligned_alloc(_Alignof(lt_device), sizeof *device);
  if (!device) return lt_out_of_memory();
  memset(device, 0, sizeof *device);
  lt_device_place place = {number, &lt_devices.count};
  const lt_backend *backend = slot->backend;
  LT_FOR_EACH_WATCHER(watcher, lt_watchers)
    if (watcher->wrap) backend = watcher->wrap(backend);
  // A script has undone the choice of devices that `lighter check` made.
  if (strcmp(backend->kind, "isolated") != 0)
    lt_checking_note_unchecked(LT_UNCHECKED_OTHER_DEVICE, slot->backend, NULL);
  lt_status status = backend->open(slot->index, place, &device->handle);
  if (status) {
    free(device);
    return lt_status_wrap(status, "cannot open device %d", number);
  }
  device->number = number;
  device->turn = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  device->backend = backend;
  device->traits = slot->traits;
  lt_pool_init(&device->pool, backend, device->handle, lt_setting_value(LT_SETTING_POOL_LIMIT));
  device->table.always_attaches = lt_setting_value(LT_SETTING_ATTACH_ALWAYS);
  device->watched = (lt_watched_device){
      number,         slot->index, backend,    device->handle, &device->traits, &lt_devices.count,
      &device->table, NULL,        name_global};
  *created = device;
  return LT_OK;
}

lt_status lt_device_open(int number, lt_device **device) {
  lt_device_slot *slot = &lt_devices.slots[number];
  lt_status status = LT_OK;
  if (!slot->opened) {
    LT_TRY(lt_observing_start(false));
    LT_TRY(lt_recording_start());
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
