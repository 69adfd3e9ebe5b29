#include "backend/cpu/counterparts.h"

#include "backend/cpu/detours.h"
#include "base/rwlock.h"

typedef struct offer {
  const lt_counterpart *pair;
  struct offer *earlier;
} offer;

static lt_rwlock lock;
static lt_list started;

static uintptr_t end_of(const lt_counterpart *pair) { return pair->host + pair->size; }

static lt_status add(lt_cpu_device *device, const lt_counterpart *pair) {
  offer *added = malloc(sizeof *added);
  if (added) *added = (offer){pair, lt_btree_find(&device->counterparts, end_of(pair)).value};
  if (added && lt_btree_put(&device->counterparts, end_of(pair), added))
    return lt_cpu_detours_lead(device, *pair);
  free(added);
  return lt_out_of_memory();
}

static void take_out(lt_cpu_device *device, const lt_counterpart *pair) {
  offer *latest = lt_btree_find(&device->counterparts, end_of(pair)).value, **link = &latest;
  while (*link && (*link)->pair != pair) link = &(*link)->earlier;
  offer *removed = *link;
  if (!removed) return;
  *link = removed->earlier;
  free(removed);
  if (!latest || !lt_btree_put(&device->counterparts, end_of(pair), latest))
    lt_btree_remove(&device->counterparts, end_of(pair));
  lt_counterpart none = {pair->host, 0, pair->size};
  lt_status_free(lt_cpu_detours_lead(device, latest ? *latest->pair : none));
}

lt_status lt_cpu_counterparts_add(lt_cpu_device *device, const lt_image_extras *extras) {
  lt_status status = LT_OK;
  LT_FOR_EACH(const lt_counterpart, pair, extras->counterparts) {
    lt_write_lock(&lock);
    if (!status) status = add(device, pair);
    lt_write_unlock(&lock);
  }
  if (status) lt_cpu_counterparts_remove(device, extras);
  return status;
}

void lt_cpu_counterparts_remove(lt_cpu_device *device, const lt_image_extras *extras) {
  LT_FOR_EACH(const lt_counterpart, pair, extras->counterparts) {
    lt_write_lock(&lock);
    take_out(device, pair);
    lt_write_unlock(&lock);
  }
}

lt_counterpart lt_cpu_counterpart_from(lt_cpu_device *device, uintptr_t host) {
  lt_read_lock(&lock);
  const offer *latest = lt_btree_above(&device->counterparts, host).value;
  lt_counterpart found = latest ? *latest->pair : (lt_counterpart){0};
  lt_read_unlock(&lock);
  return found;
}

uintptr_t lt_cpu_counterpart_of(uintptr_t host) {
  if (!lt_cpu_self.device) return host;
  lt_counterpart pair = lt_cpu_counterpart_from(lt_cpu_self.device, host);
  return host - pair.host < pair.size ? pair.device + (host - pair.host) : host;
}

void lt_cpu_counterparts_unlock(void) { lock = (lt_rwlock){0}; }

void lt_cpu_code_add(lt_cpu_code *code) {
  lt_write_lock(&lock);
  lt_list_append(&started, &code->link);
  lt_write_unlock(&lock);
}

void lt_cpu_code_remove(lt_cpu_code *code) {
  lt_write_lock(&lock);
  lt_list_remove(&started, &code->link);
  lt_write_unlock(&lock);
}

lt_cpu_device *lt_cpu_device_of_code(const void *address) {
  lt_cpu_device *device = NULL;
  lt_read_lock(&lock);
  for (lt_link *link = started.first; link && !device; link = link->next) {
    const lt_cpu_code *code = LT_ITEM_OF(link, lt_cpu_code, link);
    if (lt_object_holds(code->object, (uintptr_t)address, 1, PF_X)) device = code->device;
  }
  lt_read_unlock(&lock);
  return device;
}
