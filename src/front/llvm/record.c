// LLVM's calls for recording and replaying kernels.
#include "api/export.h"
#include "base/log.h"
#include "runtime/dispatch.h"
#include "runtime/recording.h"

static lt_status refuse_replay(void) {
  return lt_fail("LLVM's recordings cannot be replayed; use 'lighter record' and 'lighter replay'");
}

// From LLVM 18 on, it starts with these parameters. Lighter needs no arena for a recording.
LT_EXPORT int __tgt_activate_record_replay(int64_t device, LT_UNUSED uint64_t arena_size,
                                           LT_UNUSED void *arena, bool records,
                                           bool saves_results) {
  static const char topic;
  lt_status status = records ? LT_OK : refuse_replay();
  if (!status && lt_device_next_open(NULL))
    status = lt_fail("a device is in use already; call it before any offloading");
  if (!status) status = lt_recording_demand(device, saves_results);
  if (!status) return 0;
  lt_log_warning(NULL, &topic, lt_status_wrap(status, "%s", __func__));
  return -1;
}

LT_EXPORT void __tgt_target_kernel_replay(void) {
  lt_stop(NULL, lt_status_wrap(refuse_replay(), "%s", __func__));
}
