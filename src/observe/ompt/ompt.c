// The observer that tells an OpenMP tool what the devices do.
#include "observe/ompt/devices.h"
#include "observe/ompt/operations.h"
#include "observe/ompt/regions.h"
#include "observe/ompt/tool.h"

static void finish(LT_UNUSED bool is_idle) {
  lt_ompt_finalize_devices();
  lt_tool_disconnect();
}

const lt_watcher *lt_ompt_start(lt_ompt_lookup *lookup, int initial_device) {
  static const lt_watcher observer = {
      .needs = LT_WATCH_ON_ONE_THREAD | LT_WATCH_STEPWISE,
      .image_loaded = lt_ompt_image_loaded,
      .begin = lt_ompt_region_begin,
      .matched = lt_ompt_region_matched,
      .end = lt_ompt_region_end,
      .begin_operation = lt_ompt_operation_begin,
      .end_operation = lt_ompt_operation_end,
      .finish = finish,
      .after_fork = lt_ompt_devices_continue_in_child,
  };
  lt_tool_connect(lookup, initial_device);
  return &observer;
}

void lt_ompt_tool_ended(void) { lt_tool_disconnect(); }
