#include "runtime/pause.h"

#include "runtime/allocation.h"
#include "runtime/code.h"
#include "runtime/gate.h"

static void free_block(lt_block block, void *pool) { lt_pool_free(pool, &block, 1); }

bool lt_pause_devices(int first, int last, bool is_hard) {
  if (is_hard && !lt_gate_close(LT_GATE_PAUSED)) return false;
  LT_FOR_EACH_OPEN_DEVICE(device) {
    if (device->number < first || device->number > last) continue;
    if (is_hard) {
      lt_code_unload(device);
      lt_table_clear(&device->table, free_block, &device->pool);
      lt_allocation_free_device_memory(device);
      LT_TELL(lt_watchers, device_emptied, &device->watched);
    }
    lt_pool_trim(&device->pool);
  }
  if (is_hard) lt_gate_open();
  return true;
}
