// LLVM's routines that print what the runtime does.
#include "api/export.h"
#include "base/module.h"
#include "base/settings.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"

LT_EXPORT void __tgt_set_info_flag(uint32_t flags) {
  if (lt_routine_succeeded(__func__, lt_observing_start(flags != 0)) && lt_observers_module)
    lt_observers_module->set_info(flags);
}

LT_EXPORT void ompx_dump_mapping_tables(void) {
  int count = lt_dispatch_device_count();
  if (!lt_routine_succeeded(__func__, lt_observing_start(true))) return;
  lt_gate_enter(false);
  for (int number = 0; number < count; number++) {
    lt_device *device = lt_devices.slots[number].opened;
    lt_observers_module->dump_table(number, device ? &device->watched : NULL);
  }
  lt_gate_leave();
}

// The trace's name depends on the folder and the process at the start, which the module notes as
// it is loaded. A failure is reported when it is loaded again for use.
__attribute__((constructor)) static void load_module_for_trace(void) {
  const void *table;
  if (lt_environment("LIBOMPTARGET_PROFILE"))
    lt_status_free(lt_module_load(LIGHTER_OBSERVERS_FILE, LT_OBSERVERS_SYMBOL, &table));
}
