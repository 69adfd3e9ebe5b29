#include "runtime/exit.h"

#include "base/object.h"
#include "host/host.h"
#include "host/root_thread.h"
#include "runtime/driver.h"
#include "runtime/gate.h"
#include "runtime/load.h"
#include "runtime/registry.h"

#include <string.h>
#include <unistd.h>

extern int __cxa_thread_atexit_impl(void (*handler)(void *), void *argument, void *owner);

static atomic_bool has_begun, has_settled, is_watching, is_forked;
static LT_THREAD_LOCAL bool is_unwatching, is_watched_thread;

bool lt_exit_has_begun(void) { return has_begun; }

// A library whose unregistration was ignored must not be unmapped by a later dlclose.
static void pin_library_of(const void *descriptor) {
  lt_object object;
  if (lt_object_containing((uintptr_t)descriptor, &object)) lt_object_pin(&object);
}

static void pin_all_libraries(void) {
  for (uint64_t serial = 0;;) {
    lt_registry_lock();
    const lt_library *library = lt_registry_after(serial);
    const void *descriptor = library ? library->descriptor : NULL;
    if (library) serial = library->serial;
    lt_registry_unlock();
    if (!descriptor) return;
    pin_library_of(descriptor);
  }
}

// The latest library first, as on the host. Nothing else runs now, and no library can go.
static void stop_images(bool are_all_meant) {
  LT_VECTOR(lt_load *) loads = {0};
  lt_registry_lock();
  LT_FOR_EACH_OPEN_DEVICE(device)
    for (lt_load *load = device->retired; load && LT_VECTOR_RESERVE(loads, 1); load = load->next)
      LT_VECTOR_NEXT(loads) = load;
  LT_FOR_EACH_LIBRARY(library, 0)
    for (lt_load *load = library->loads; load && LT_VECTOR_RESERVE(loads, 1); load = load->next)
      LT_VECTOR_NEXT(loads) = load;
  lt_registry_unlock();
  while (loads.count) {
    lt_load *load = loads.at[--loads.count];
    if (are_all_meant || load->device->may_lose_driver) lt_load_stop(load);
  }
  LT_VECTOR_FREE(loads);
}

// Not when a kernel is ending the process, since the others may be waiting for it.
static bool finish_deferred_work(void) {
  return lt_gate_depth == 0 && !lt_root_thread_is_awaited() && lt_host.finish_tasks();
}

// False if other threads are still at work.
static bool become_idle(void) {
  static bool has_closed_gate;
  if (!finish_deferred_work()) return false;
  if (!has_closed_gate || lt_gate.state != LT_GATE_CLOSED_FOR_EXIT)
    has_closed_gate = lt_gate_close(LT_GATE_CLOSED_FOR_EXIT);
  return has_closed_gate;
}

// Lighter's destructor and libomp's both come here, in an order that the program's libraries
// decide. Coming second, libomp is left standing unless a tool may be waiting for its end: its
// shutdown loses what other initial threads own, which a leak checker would blame on the program.
static bool settle(void) {
  static bool is_idle;
  if (atomic_exchange(&has_settled, true)) return is_idle && lt_observing_may_have_tool();
  is_idle = become_idle();
  if (is_idle) stop_images(true);
  LT_TELL(lt_watchers, finish, is_idle);
  // In a child, libomp's shutdown would wait for ever for the parent's `nowait` helpers.
  return is_idle && (!is_forked || lt_observing_has_tool());
}

static void begin_exit(void *unused) {
  (void)unused;
  if (is_unwatching || atomic_exchange(&has_begun, true)) return;
  pin_all_libraries();
  finish_deferred_work();
  lt_host.before_shutdown(settle);
}

// Finishes deferred work and runs the destructors on a driver's devices. They stay usable for as
// long as the driver is.
static void leave_driver(void *listed) {
  const char *kind = ((const lt_backend *)listed)->kind;
  const lt_backend *backend = NULL;
  for (int number = 0; number < lt_devices.count; number++)
    if (strcmp(lt_devices.slots[number].backend->kind, kind) == 0)
      backend = lt_devices.slots[number].backend;
  if (!backend || has_settled) return;
  begin_exit(NULL);
  if (!become_idle()) return;
  LT_FOR_EACH_OPEN_DEVICE(device) {
    if (lt_devices.slots[device->number].backend != backend) continue;
    device->may_lose_driver = true;
    device->ready_generation = 0;
  }
  stop_images(false);
  if (backend->before_driver_ends) backend->before_driver_ends();
}

__attribute__((constructor)) static void watch_drivers(void) {
  lt_driver_before_shutdown = leave_driver;
}

void lt_exit_unwatch(void) {
  if (has_begun || !atomic_exchange(&is_watching, false)) return;
  is_unwatching = true;
  __cxa_finalize((void *)&is_watching);
  is_unwatching = false;
}

void lt_exit_watch(void) {
  if (has_begun || atomic_exchange(&is_watching, true)) return;
  if (__cxa_atexit(begin_exit, NULL, (void *)&is_watching) != 0) is_watching = false;
}

void lt_exit_note_registration(const void *descriptor) {
  if (has_begun) pin_library_of(descriptor);
  else lt_exit_unwatch();
}

// exit runs the calling thread's destructors before any handler. That covers a program which
// ends from its main thread without having offloaded since its last registration.
__attribute__((constructor)) static void watch_main_thread(void) {
  if (gettid() != getpid() || is_watched_thread) return;
  is_watched_thread = true;
  __cxa_thread_atexit_impl(begin_exit, NULL, (void *)&has_begun);
}

void lt_exit_note_fork(void) {
  is_forked = true;
  watch_main_thread(); // whichever forked is now that
}

// Back ends end here and not in `settle`, since libomp's shutdown waits for deferred constructs.
__attribute__((destructor)) static void end_runtime(void) {
  settle();
  lt_backends_end(false);
}
