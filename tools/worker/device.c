#include "device.h"

#include <inttypes.h>

_Atomic(lt_backend_device *) lt_served_cpu;
atomic_int lt_served_device_count;

lt_status lt_damaged_request(void) { return lt_fail("its worker got a damaged request"); }

lt_status lt_served_open(lt_served_device *device, int number) {
  if (LT_LIKELY(device->handle)) return LT_OK;
  lt_backend_device *opened = NULL;
  lt_status status = LT_OK;
  lt_mutex_lock(&device->lock);
  if (!device->handle)
    status = device->backend->open(device->index,
                                   (lt_device_place){number, &lt_served_device_count}, &opened);
  if (opened && device->backend->has_host_memory) lt_served_cpu = opened;
  if (opened) device->handle = opened;
  lt_mutex_unlock(&device->lock);
  return status;
}

bool lt_served_add_range(lt_served_device *device, lt_range range) {
  if (!range.size || !device->checks_ranges) return true;
  lt_mutex_lock(&device->lock);
  bool is_added = lt_btree_put(&device->ranges, range.address + range.size, (void *)range.address);
  lt_mutex_unlock(&device->lock);
  return is_added;
}

void lt_served_remove_range(lt_served_device *device, lt_range range) {
  lt_mutex_lock(&device->lock);
  if (range.size && lt_btree_find(&device->ranges, range.address + range.size).key)
    lt_btree_remove(&device->ranges, range.address + range.size);
  lt_mutex_unlock(&device->lock);
}

lt_status lt_served_allocate(lt_served_device *device, size_t size, size_t alignment,
                             uint64_t *address) {
  if (!size || alignment < 16 || alignment > 64 * LT_KIB || alignment & (alignment - 1))
    return lt_damaged_request();
  lt_memory memory = {0, size, alignment, LT_MEMORY_DEVICE};
  *address = 0;
  if (size > PTRDIFF_MAX || !device->backend->allocate(device->handle, &memory)) return LT_OK;
  lt_range range = {memory.address, size};
  if (lt_served_add_range(device, range)) {
    lt_mutex_lock(&device->lock);
    if (lt_btree_put(&device->blocks, memory.address, (void *)size)) *address = memory.address;
    lt_mutex_unlock(&device->lock);
  }
  if (*address) return LT_OK;
  lt_served_remove_range(device, range);
  device->backend->release(device->handle, memory);
  return LT_OK;
}

lt_status lt_served_release(lt_served_device *device, uintptr_t address) {
  lt_mutex_lock(&device->lock);
  size_t size = (size_t)lt_btree_find(&device->blocks, address).value;
  if (size) lt_btree_remove(&device->blocks, address);
  lt_mutex_unlock(&device->lock);
  if (!size) return lt_damaged_request();
  lt_served_remove_range(device, (lt_range){address, size});
  device->backend->release(device->handle, (lt_memory){.address = address, .size = size});
  return LT_OK;
}

// The host joins copies that continue each other, so one may cover several neighbours.
static bool is_covered(const lt_served_device *device, uintptr_t begin, uintptr_t end) {
  while (begin < end) {
    lt_btree_pair range = lt_btree_above(&device->ranges, begin);
    if (!range.key || (uintptr_t)range.value > begin) return false;
    begin = range.key;
  }
  return true;
}

lt_status lt_served_check(lt_served_device *device, lt_range first_row, size_t count,
                          size_t pitch) {
  if (!device->checks_ranges) return LT_OK;
  uintptr_t end = 0;
  if (!count || (count > 1 && pitch < first_row.size) ||
      __builtin_mul_overflow(count - 1, pitch, &end) ||
      __builtin_add_overflow(end, first_row.size, &end) ||
      __builtin_add_overflow(end, first_row.address, &end))
    return lt_damaged_request();
  lt_mutex_lock(&device->lock);
  bool is_own = is_covered(device, first_row.address, end);
  lt_mutex_unlock(&device->lock);
  return is_own ? LT_OK
                : lt_fail("%zu bytes at %#" PRIxPTR " are not all memory of that device",
                          (size_t)(end - first_row.address), first_row.address);
}
