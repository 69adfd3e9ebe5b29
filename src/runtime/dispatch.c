#include "runtime/dispatch.h"

#include "base/flush.h"
#include "base/log.h"
#include "host/host.h"
#include "runtime/gate.h"
#include "runtime/offer.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

// Not exit: destructors would offload again, and libomp's would wait for this very thread.
void lt_stop(const char *site, lt_status failure) {
  static atomic_bool is_stopping;
  // Many threads may run into one mistake. The first speaks for all.
  if (atomic_exchange(&is_stopping, true))
    for (;;) pause();
  lt_flush_before_death();
  lt_log_error(site, lt_status_text(failure));
  lt_host.clean_up_after(getpid());
  lt_backends_end(true);
  _exit(EXIT_FAILURE);
}

static int count_devices(const char *site) {
  lt_status status = lt_offer_devices();
  if (status) lt_stop(site, status);
  return lt_devices.count;
}

int lt_dispatch_device_count(void) { return count_devices(NULL); }

static lt_status no_such_device(int64_t number, int count) {
  if (number == LT_DEVICE_INVALID) return lt_fail("the device number is omp_invalid_device");
  if (count == 0) return lt_fail("there is no device %" PRId64 ", only the host", number);
  return lt_fail("there is no device %" PRId64 ": the devices are 0 to %d, and the host is %d",
                 number, count - 1, count);
}

static void do_without_devices(int64_t number, const char *site) {
  static atomic_bool has_explained;
  if (number == LT_DEVICE_INVALID) lt_stop(site, no_such_device(number, 0));
  bool must_stop = lt_host.policy() == LT_POLICY_MANDATORY && number != LT_DEVICE_INITIAL,
       is_chosen;
  if (!must_stop && (has_explained || atomic_exchange(&has_explained, true))) return;
  lt_status why = lt_offer_explain_none(&is_chosen);
  if (must_stop)
    lt_stop(site, lt_status_wrap(why, "OMP_TARGET_OFFLOAD is mandatory, and there is no device"));
  if (is_chosen) lt_status_free(why);
  else lt_log_warning(NULL, &has_explained, lt_status_wrap(why, "target regions run on the host"));
}

lt_device *lt_dispatch_resolve_construct(int64_t number, const char *site) {
  int count = count_devices(site);
  if (count == 0) do_without_devices(number, site);
  if (count == 0 || number == count || number == LT_DEVICE_INITIAL) return NULL;
  // The host's copies may be stale while devices hold data, so falling back would be wrong.
  if (number < 0 || number > count) lt_stop(site, no_such_device(number, count));
  lt_device *device = NULL;
  lt_status status = lt_device_open((int)number, &device);
  if (!status) status = lt_code_prepare(device);
  if (status) lt_stop(site, status);
  return device;
}

static LT_COLD lt_device *try_to_prepare(int64_t number) {
  lt_device *device = NULL;
  lt_gate_enter(false);
  lt_status status = lt_offer_devices();
  if (!status && number >= 0 && number < lt_devices.count)
    status = lt_device_open((int)number, &device);
  if (device) status = lt_code_prepare(device);
  lt_status_free(status);
  lt_gate_leave();
  return device;
}

bool lt_dispatch_place_task(int64_t number, lt_task_place *place) {
  _Static_assert((int)LT_TASK_LINES > (int)LT_MOST_DEVICES,
                 "the last line is for tasks with no device");
  if (number == LT_DEVICE_DEFAULT) number = lt_host.default_device();
  lt_device *device =
      number >= 0 && number < lt_devices.count ? lt_devices.slots[number].opened : NULL;
  // That also holds a thread at the gate, which would else make its task as libomp shuts down.
  if (number != LT_NO_DEVICE && (!device || device->ready_generation != lt_registry_generation ||
                                 lt_gate.state == LT_GATE_CLOSED_FOR_EXIT))
    device = try_to_prepare(number);
  *place = device ? (lt_task_place){device->number, device->backend->has_host_memory,
                                    lt_device_works_apart(device)}
                  : (lt_task_place){.line = LT_MOST_DEVICES};
  // A tool expects each target task as one of libomp's.
  return !lt_observing_may_have_tool();
}

bool lt_routine_succeeded(const char *routine, lt_status status) {
  if (status) lt_log_warning(NULL, routine, lt_status_wrap(status, "%s", routine));
  return !status;
}

bool lt_routine_device(int number, const char *routine, lt_device **device) {
  int count = lt_dispatch_device_count();
  if (number == count || number == LT_DEVICE_INITIAL) {
    *device = NULL;
    return true;
  }
  if (number >= 0 && number < count)
    return lt_routine_succeeded(routine, lt_device_open(number, device));
  lt_status failure = no_such_device(number, count);
  if (number == LT_DEVICE_INVALID || lt_host.policy() == LT_POLICY_MANDATORY)
    lt_stop(NULL, lt_status_wrap(failure, "%s", routine));
  return lt_routine_succeeded(routine, failure);
}

bool lt_routine_prepared_device(int number, const char *routine, lt_device **device) {
  return lt_routine_device(number, routine, device) &&
         (!*device || lt_routine_succeeded(routine, lt_code_prepare(*device)));
}
