// The table that the runtime calls, and the watcher that keeps the records of devices and blocks.
#include "base/backoff.h"
#include "base/intern.h"
#include "observe/blocks.h"
#include "observe/observer.h"
#include "observe/ompt/devices.h"

static lt_device_record *_Atomic devices;

// A callback may use the device, and must not wait for itself.
static LT_THREAD_LOCAL bool is_announcing;

// Other threads wait, so that no tool hears of a device before it has heard that it is open.
static LT_COLD lt_device_record *announce(lt_watched_device *device) {
  static lt_device_record for_want_of_memory = {.is_announced = true};
  lt_device_record *record = device->record ? NULL : calloc(1, sizeof *record), *none = NULL;
  if (record && atomic_compare_exchange_strong(&device->record, &none, record)) {
    record->device = device;
    record->next = devices;
    while (!atomic_compare_exchange_weak(&devices, &record->next, record)) continue;
    bool was_announcing = is_announcing; // a tool may open further devices from here
    is_announcing = true;
    if (lt_watchers & 1U << LT_WATCHER_OMPT) lt_ompt_device_opened(device);
    is_announcing = was_announcing;
    record->is_announced = true;
    return record;
  }
  free(record);
  if (!device->record) atomic_compare_exchange_strong(&device->record, &none, &for_want_of_memory);
  record = device->record;
  for (lt_backoff backoff = {0}; !record->is_announced && !is_announcing;)
    lt_backoff_wait(&backoff);
  return record;
}

static lt_device_record *record_of(lt_watched_device *device) {
  lt_device_record *record = device->record;
  return record && record->is_announced ? record : announce(device);
}

// Where another thread held a device's lock, its blocks are unknown from here on.
static void continue_in_child(void) {
  lt_intern_forget();
  for (lt_device_record *record = devices; record; record = record->next) {
    if (record->lock.state != LT_MUTEX_FREE)
      *record = (lt_device_record){.next = record->next, .device = record->device};
    record->is_announced = true;
  }
}

static void image_loaded(lt_watched_device *device, LT_UNUSED const lt_watched_image *image) {
  record_of(device);
}

static void begin(lt_activity *activity) { record_of(activity->device); }

static void begin_operation(lt_activity *activity, lt_operation *operation) {
  if (operation->kind == LT_OPERATION_FREE) lt_blocks_take(activity->device->record, operation);
}

static void end_operation(lt_activity *activity, lt_operation *operation) {
  if (operation->kind == LT_OPERATION_ALLOCATE && !operation->has_failed)
    lt_blocks_add(activity->device->record, operation);
}

static void device_emptied(lt_watched_device *device) {
  lt_activity pause = {.device = device};
  lt_caller = NULL;
  lt_watch_begin(&pause);
  for (uintptr_t block; (block = lt_blocks_first(device->record));) {
    lt_operation release = {.kind = LT_OPERATION_FREE, .block = block};
    lt_watch_begin_operation(&pause, &release);
    lt_watch_end_operation(&pause, &release);
  }
  lt_watch_end(&pause, false);
}

static void start(lt_ompt_lookup *ompt, int initial_device) {
  static const lt_watcher blocks = {.image_loaded = image_loaded,
                                    .device_emptied = device_emptied,
                                    .begin = begin,
                                    .begin_operation = begin_operation,
                                    .end_operation = end_operation,
                                    .after_fork = continue_in_child};
  const lt_watcher *wanted[LT_WATCHER_COUNT] = {[LT_WATCHER_BLOCKS] = &blocks};
  if (ompt) wanted[LT_WATCHER_OMPT] = lt_ompt_start(ompt, initial_device);
  wanted[LT_WATCHER_INFO] = lt_info_start();
  wanted[LT_WATCHER_RECORDER] = lt_recorder_start();
  for (lt_watcher_slot slot = 0; slot < LT_WATCHER_COUNT; slot++)
    if (wanted[slot]) lt_watch_add(slot, wanted[slot]);
}

static void set_info(uint32_t flags) { lt_watch_add(LT_WATCHER_INFO, lt_info_set(flags)); }

static void dump_table(int number, lt_watched_device *device) {
  if (device) record_of(device);
  lt_info_dump_on_request(number, device);
}

__attribute__((visibility("default"))) const lt_observers lighter_observers = {
    LIGHTER_VERSION, start, set_info, dump_table, lt_ompt_tool_ended};
