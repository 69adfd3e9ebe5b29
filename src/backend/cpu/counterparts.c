#include "backend/cpu/counterparts.h"

#include "backend/cpu/context.h"
#include "base/rwlock.h"

static lt_rwlock lock;

static uintptr_t end_of(const lt_counterpart *pair) { return pair->host + pair->size; }

lt_status lt_cpu_counterparts_add(lt_cpu_device *device, const lt_image_extras *extras) {
  bool has_room = true;
  LT_FOR_EACH(lt_counterpart, pair, extras->counterparts) {
    lt_write_lock(&lock);
    if (!lt_btree_find(&device->counterparts, end_of(pair)).key)
      has_room &= lt_btree_put(&device->counterparts, end_of(pair), pair);
    lt_write_unlock(&lock);
  }
  if (has_room) return LT_OK;
  lt_cpu_counterparts_remove(device, extras);
  return lt_out_of_memory();
}

void lt_cpu_counterparts_remove(lt_cpu_device *device, const lt_image_extras *extras) {
  LT_FOR_EACH(const lt_counterpart, pair, extras->counterparts) {
    lt_write_lock(&lock);
    if (lt_btree_find(&device->counterparts, end_of(pair)).value == pair)
      lt_btree_remove(&device->counterparts, end_of(pair));
    lt_write_unlock(&lock);
  }
}

lt_counterpart lt_cpu_counterpart_from(lt_cpu_device *device, uintptr_t host) {
  lt_read_lock(&lock);
  const lt_counterpart *pair = lt_btree_above(&device->counterparts, host).value;
  lt_counterpart found = pair ? *pair : (lt_counterpart){0};
  lt_read_unlock(&lock);
  return found;
}

uintptr_t lt_cpu_counterpart_of(uintptr_t host) {
  if (!lt_cpu_here.device) return host;
  lt_counterpart pair = lt_cpu_counterpart_from(lt_cpu_here.device, host);
  return host - pair.host < pair.size ? pair.device + (host - pair.host) : host;
}

void lt_cpu_counterparts_unlock(void) { lock = (lt_rwlock){0}; }
