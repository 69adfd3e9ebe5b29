// The routines that ask about the present table, or add to it.
#include "api/export.h"
#include "api/routines.h"
#include "map/permanent.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"

enum { SUCCESS = 0, FAILURE = -1 };

static void *look_up(const void *host, int number, const char *routine) {
  lt_device *device;
  uintptr_t found = 0;
  lt_gate_enter(false);
  if (lt_routine_prepared_device(number, routine, &device)) {
    if (!device) found = (uintptr_t)host;
    else lt_map_look_up(&device->table, (uintptr_t)host, &found);
  }
  lt_gate_leave();
  return (void *)found;
}

LT_EXPORT int omp_target_is_present(const void *host, int device) {
  return look_up(host, device, __func__) != NULL;
}

LT_EXPORT void *omp_get_mapped_ptr(const void *host, int device) {
  return look_up(host, device, __func__);
}

LT_EXPORT int omp_target_is_accessible(const void *host, LT_UNUSED size_t size, int number) {
  lt_device *device;
  return lt_routine_device(number, __func__, &device) && host &&
         (!device || (device->traits.meets & LT_REQUIRES_SHARED_MEMORY));
}

lt_status lt_routine_associate(lt_device *device, lt_binding binding, const void *device_memory) {
  bool added;
  if (!device) return lt_fail("the host cannot associate memory with itself");
  if (!device_memory) return lt_fail("the device pointer is null");
  lt_routine_event event;
  lt_routine_event_begin(&event, &device->watched,
                         (lt_operation){.kind = LT_OPERATION_ASSOCIATE,
                                        .host = binding.host,
                                        .device = binding.device,
                                        .size = binding.size});
  lt_status status = lt_map_bind(&device->table, binding, &added);
  lt_routine_event_end(&event, status != LT_OK);
  return status;
}

LT_EXPORT int omp_target_associate_ptr(const void *host, const void *device_memory, size_t size,
                                       size_t offset, int number) {
  LT_NOTE_CALLER();
  lt_device *device;
  lt_binding binding = {LT_ENTRY_ASSOCIATED, (uintptr_t)host, (uintptr_t)device_memory + offset,
                        size, false};
  lt_gate_enter(false);
  bool succeeded =
      lt_routine_prepared_device(number, __func__, &device) &&
      lt_routine_succeeded(__func__, lt_routine_associate(device, binding, device_memory));
  lt_gate_leave();
  return succeeded ? SUCCESS : FAILURE;
}

lt_status lt_routine_disassociate(lt_device *device, const void *host) {
  if (!device) return lt_fail("the host has no associations");
  lt_routine_event event;
  lt_operation operation = {.kind = LT_OPERATION_DISASSOCIATE, .host = (uintptr_t)host};
  if (lt_watchers) lt_map_look_up(&device->table, operation.host, &operation.device);
  lt_routine_event_begin(&event, &device->watched, operation);
  lt_status status = lt_map_unbind(&device->table, LT_ENTRY_ASSOCIATED, operation.host);
  lt_routine_event_end(&event, status != LT_OK);
  return status;
}

LT_EXPORT int omp_target_disassociate_ptr(const void *host, int number) {
  LT_NOTE_CALLER();
  lt_device *device;
  lt_gate_enter(false);
  bool succeeded = lt_routine_device(number, __func__, &device) &&
                   lt_routine_succeeded(__func__, lt_routine_disassociate(device, host));
  lt_gate_leave();
  return succeeded ? SUCCESS : FAILURE;
}
