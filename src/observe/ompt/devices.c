#include "observe/ompt/devices.h"

#include "base/intern.h"
#include "base/log.h"
#include "base/object.h"
#include "observe/ompt/tool.h"

#include <stdlib.h>
#include <string.h>

typedef struct tool_device {
  lt_trace trace; // first, so that the tool's handle stands for both
  lt_device_info info;
  struct tool_device *next;
} tool_device;

static tool_device *_Atomic devices;

static int get_device_num_procs(const tool_device *device) {
  return device ? device->info.compute_units : 0;
}

static uint64_t get_device_time(const tool_device *device) { return device ? lt_now_ns() : 0; }

static double translate_time(const tool_device *device, uint64_t time) {
  (void)device;
  return lt_tool_wall_time(time);
}

static lt_ompt_function *look_up(const char *name) {
#define ENTRY(prefix, entry)                                                                       \
  {                                                                                                \
    "ompt_" #entry, (lt_ompt_function *)prefix##entry                                              \
  }
  static const struct {
    const char *name;
    lt_ompt_function *function;
  } entries[] = {
      ENTRY(, get_device_num_procs),
      ENTRY(, get_device_time),
      ENTRY(, translate_time),
      ENTRY(lt_ompt_, set_trace_ompt),
      ENTRY(lt_ompt_, set_trace_native),
      ENTRY(lt_ompt_, start_trace),
      ENTRY(lt_ompt_, pause_trace),
      ENTRY(lt_ompt_, flush_trace),
      ENTRY(lt_ompt_, stop_trace),
      ENTRY(lt_ompt_, advance_buffer_cursor),
      ENTRY(lt_ompt_, get_record_type),
      ENTRY(lt_ompt_, get_record_ompt),
      ENTRY(lt_ompt_, get_record_native),
      ENTRY(lt_ompt_, get_record_abstract),
  };
  for (size_t i = 0; name && i < LT_COUNT_OF(entries); i++)
    if (strcmp(name, entries[i].name) == 0) return entries[i].function;
  return NULL;
}

void lt_ompt_device_opened(const lt_watched_device *device) {
  tool_device *added = calloc(1, sizeof *added);
  if (!added) {
    lt_log_warning(NULL, &devices,
                   lt_status_wrap(lt_out_of_memory(), "the tool cannot be told of a device"));
    return;
  }
  added->trace.device_number = device->number;
  device->backend->describe(device->index, &added->info);
  added->next = devices;
  while (!atomic_compare_exchange_weak(&devices, &added->next, added)) continue;
  __auto_type initialize = LT_TOOL_CALLBACK(DEVICE_INITIALIZE, device_initialize);
  if (initialize)
    initialize(device->number, added->info.name, added, look_up,
               "Lighter " LIGHTER_VERSION ": OpenMP 5.2's device tracing interface. Device time is "
               "in nanoseconds on CLOCK_MONOTONIC. A native record is an ompt_record_abstract_t.");
}

lt_trace *lt_ompt_trace_of(const lt_watched_device *device) {
  static lt_trace never_started;
  for (tool_device *known = devices; known; known = known->next)
    if (known->trace.device_number == device->number) return &known->trace;
  return &never_started;
}

typedef struct {
  const char *file; // lasts, since tools keep it
  int64_t offset;
  intptr_t address;
} place_in_file;

static place_in_file locate(lt_bytes bytes) {
  uintptr_t at = (uintptr_t)bytes.at;
  char path[PATH_MAX];
  lt_object object;
  const ElfW(Phdr) *segment =
      lt_object_containing(at, &object) ? lt_object_segment(&object, at, bytes.size, PF_R) : NULL;
  if (!segment || !(*object.path ? lt_object_path_of(bytes.at, path)
                                 : realpath("/proc/self/exe", path) != NULL))
    return (place_in_file){NULL, -1, LT_OMPT_ADDR_NONE};
  uintptr_t address = at - object.bias;
  return (place_in_file){lt_intern(path), (int64_t)(address - segment->p_vaddr + segment->p_offset),
                         (intptr_t)address};
}

void lt_ompt_image_loaded(lt_watched_device *device, const lt_watched_image *image) {
  __auto_type load = LT_TOOL_CALLBACK(DEVICE_LOAD, device_load);
  if (!load) return;
  place_in_file place = locate(image->bytes);
  load(device->number, place.file, place.offset, (void *)place.address, image->bytes.size,
       (void *)image->bytes.at, (void *)(intptr_t)LT_OMPT_ADDR_NONE, image->id);
}

void lt_ompt_finalize_devices(void) {
  for (tool_device *device = devices; device; device = device->next) {
    lt_trace_finish(&device->trace);
    __auto_type finalize = LT_TOOL_CALLBACK(DEVICE_FINALIZE, device_finalize);
    if (finalize) finalize(device->trace.device_number);
  }
}

void lt_ompt_devices_continue_in_child(void) {
  for (tool_device *device = devices; device; device = device->next)
    lt_trace_continue_in_child(&device->trace);
}
