// The table that the runtime calls.
#include "base/backoff.h"
#include "base/intern.h"
#include "observe/batch.h"
#include "observe/blocks.h"
#include "observe/dispatch.h"

#include <pthread.h>

static lt_device_record *_Atomic devices;

// A callback may use the device, and must not wait for itself.
static LT_THREAD_LOCAL bool is_announcing;

// Other threads wait, so that no observer hears of a device before it has heard that it is open.
static LT_COLD lt_device_record *announce(lt_observed_device *device) {
  static lt_device_record for_want_of_memory = {.is_announced = true};
  lt_device_record *record = device->record ? NULL : calloc(1, sizeof *record), *none = NULL;
  if (record && atomic_compare_exchange_strong(&device->record, &none, record)) {
    record->device = device;
    record->next = devices;
    while (!atomic_compare_exchange_weak(&devices, &record->next, record)) continue;
    bool was_announcing = is_announcing; // a tool may open further devices from here
    is_announcing = true;
    LT_TELL(device_opened, device)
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

static lt_device_record *record_of(lt_observed_device *device) {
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
  LT_TELL(after_fork, )
}

static void start(lt_ompt_lookup *ompt, int initial_device) {
  lt_wanted_observers[LT_OBSERVER_OMPT] = ompt ? lt_ompt_start(ompt, initial_device) : NULL;
  lt_wanted_observers[LT_OBSERVER_INFO] = lt_info_start();
  lt_wanted_observers[LT_OBSERVER_RECORDER] = lt_recorder_start();
  pthread_atfork(NULL, NULL, continue_in_child);
}

static void set_info(uint32_t flags) { lt_wanted_observers[LT_OBSERVER_INFO] = lt_info_set(flags); }

static void dump_table(int number, lt_observed_device *device) {
  if (device) record_of(device);
  lt_info_dump_on_request(number, device);
}

static void image_loaded(lt_observed_device *device, const lt_observed_image *image) {
  record_of(device);
  LT_TELL(image_loaded, device, image)
}

static void image_unloaded(lt_observed_device *device, uint64_t id) {
  record_of(device);
  LT_TELL(image_unloaded, device, id)
}

static void begin(lt_activity *activity) {
  record_of(activity->device);
  activity->start_ns = lt_now_ns();
  LT_TELL(begin, activity)
}

static void matched(lt_activity *activity) { LT_TELL(matched, activity) }
static void leaving(lt_activity *activity) { LT_TELL(leaving, activity) }

static void end(lt_activity *activity, bool has_failed) {
  activity->end_ns = lt_now_ns();
  LT_TELL(end, activity, has_failed)
}

static void begin_operation(lt_activity *activity, lt_operation *operation) {
  operation->rows.count = 1;
  if (operation->kind == LT_OPERATION_FREE) lt_blocks_take(activity->device->record, operation);
  lt_dispatch_begin_operation(activity, operation);
  operation->start_ns = lt_now_ns();
}

static void end_operation(lt_activity *activity, lt_operation *operation) {
  operation->end_ns = lt_now_ns();
  if (operation->kind == LT_OPERATION_ALLOCATE && !operation->has_failed)
    lt_blocks_add(activity->device->record, operation);
  lt_dispatch_end_operation(activity, operation);
  if (operation->kind == LT_OPERATION_FREE) lt_blocks_discard(activity->device->record, operation);
}

static void device_emptied(lt_observed_device *device) {
  lt_activity pause = {.device = device};
  begin(&pause);
  for (uintptr_t block; (block = lt_blocks_first(device->record));) {
    lt_operation release = {.kind = LT_OPERATION_FREE, .block = block};
    begin_operation(&pause, &release);
    end_operation(&pause, &release);
  }
  end(&pause, false);
}

static void finish(void) { LT_TELL(finish, ) }

__attribute__((visibility("default"))) const lt_observers lighter_observers = {
    .version = LIGHTER_VERSION,
    .start = start,
    .set_info = set_info,
    .dump_table = dump_table,
    .image_loaded = image_loaded,
    .image_unloaded = image_unloaded,
    .device_emptied = device_emptied,
    .begin = begin,
    .matched = matched,
    .leaving = leaving,
    .end = end,
    .begin_operation = begin_operation,
    .end_operation = end_operation,
    .run = lt_observe_batch,
    .finish = finish,
    .tool_ended = lt_ompt_tool_ended,
};
