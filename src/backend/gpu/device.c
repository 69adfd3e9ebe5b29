#include "backend/gpu/device.h"

#include "backend/gpu/gpu.h"
#include "base/settings.h"
#include "host/icv.h"

#include <inttypes.h>
#include <stdlib.h>

static lt_gpu_region *find(const lt_gpu_regions *regions, uintptr_t address) {
  lt_gpu_region *region = lt_btree_above(&regions->by_end, address).value;
  return region && region->begin <= address ? region : NULL;
}

bool lt_gpu_regions_add(lt_gpu_regions *regions, lt_gpu_region region) {
  lt_gpu_region *kept = malloc(sizeof *kept);
  if (!kept) return false;
  *kept = region;
  lt_write_lock(&regions->lock);
  bool is_known = lt_btree_find(&regions->by_end, region.end).key;
  bool is_added = !is_known && lt_btree_put(&regions->by_end, region.end, kept);
  lt_write_unlock(&regions->lock);
  if (!is_added) free(kept);
  return is_known || is_added;
}

lt_gpu_region lt_gpu_regions_find(lt_gpu_regions *regions, uintptr_t address) {
  lt_read_lock(&regions->lock);
  const lt_gpu_region *region = find(regions, address);
  lt_gpu_region found = region ? *region : (lt_gpu_region){0};
  lt_read_unlock(&regions->lock);
  return found;
}

lt_gpu_region lt_gpu_regions_remove(lt_gpu_regions *regions, uintptr_t address) {
  lt_write_lock(&regions->lock);
  lt_gpu_region *region = find(regions, address), found = region ? *region : (lt_gpu_region){0};
  if (region) lt_btree_remove(&regions->by_end, region->end);
  lt_write_unlock(&regions->lock);
  free(region);
  return found;
}

static lt_gpu_region count_user(lt_gpu_regions *regions, uintptr_t address, int change) {
  lt_write_lock(&regions->lock);
  lt_gpu_region *region = find(regions, address);
  if (region) region->users += (size_t)change;
  lt_gpu_region found = region ? *region : (lt_gpu_region){0};
  lt_write_unlock(&regions->lock);
  return found;
}

static unsigned forks;

void lt_gpu_after_fork(void) { forks++; }

bool lt_gpu_is_inherited(const lt_gpu_device *device) { return device->forks != forks; }

lt_status lt_gpu_driver_has_ended(void) {
  return lt_fail("the GPU's driver has already shut down at exit; offload from main, or from a "
                 "destructor of a global object in the library that has the device code");
}

lt_status lt_gpu_enter(const lt_gpu_device *device) {
  if (LT_UNLIKELY(lt_gpu_is_inherited(device)))
    return lt_fail("device %d was opened before this process was forked, and a GPU's driver does "
                   "not survive that",
                   device->facts.place.number);
  return device->driver->enter ? device->driver->enter(device->context) : LT_OK;
}

lt_status lt_gpu_check_driver(lt_backend_device *device) {
  return lt_gpu_enter((lt_gpu_device *)device);
}

bool lt_gpu_try_enter(const lt_gpu_device *device) {
  lt_status status = lt_gpu_enter(device);
  lt_status_free(status);
  return !status;
}

lt_status lt_gpu_open(const lt_gpu_driver *driver, int index, lt_device_place place,
                      lt_backend_device **device) {
  lt_gpu_device *opened = aligned_alloc(_Alignof(lt_gpu_device), sizeof *opened);
  if (!opened) return lt_out_of_memory();
  *opened = (lt_gpu_device){
      .driver = driver,
      .facts = {.place = place,
                .least_loop_threads = (uint32_t)lt_setting_value(LT_SETTING_LEAST_LOOP_THREADS),
                .spreads_long_loops = !lt_setting_value(LT_SETTING_REUSE_TEAMS),
                .teams = (uint32_t)lt_icvs_initial_count("OMP_NUM_TEAMS", place.number),
                .teams_thread_limit =
                    (uint32_t)lt_icvs_initial_count("OMP_TEAMS_THREAD_LIMIT", place.number)},
      .forks = forks};
  lt_status status = driver->open(index, &opened->context, &opened->facts.limits);
  if (status) free(opened);
  else *device = (lt_backend_device *)opened;
  return status;
}

size_t lt_gpu_team_memory_limit(lt_backend_device *device) {
  return ((lt_gpu_device *)device)->facts.limits.most_team_memory;
}

static lt_gpu_regions *regions_for(lt_gpu_device *device, lt_memory_kind kind) {
  return kind == LT_MEMORY_PINNED_HOST ? &device->pinned : &device->memory;
}

// Drivers align large blocks well in practice, and padding one would take a further huge page.
static bool allocate_aligned(const lt_gpu_device *device, lt_memory *raw) {
  if (!device->driver->allocate(device->context, raw)) return false;
  if (raw->address % raw->alignment == 0) return true;
  device->driver->release(device->context, *raw);
  raw->size += raw->alignment;
  return device->driver->allocate(device->context, raw);
}

bool lt_gpu_allocate(lt_backend_device *handle, lt_memory *memory) {
  lt_gpu_device *device = (lt_gpu_device *)handle;
  lt_memory raw = *memory;
  if (!lt_gpu_try_enter(device) || !allocate_aligned(device, &raw)) return false;
  uintptr_t begin = lt_round_up(raw.address, raw.alignment);
  lt_gpu_region region = {begin, begin + memory->size, raw.address, 0};
  if (!lt_gpu_regions_add(regions_for(device, raw.kind), region)) {
    device->driver->release(device->context, raw);
    return false;
  }
  memory->address = begin;
  return true;
}

void lt_gpu_release(lt_backend_device *handle, lt_memory memory) {
  lt_gpu_device *device = (lt_gpu_device *)handle;
  if (!memory.address || !lt_gpu_try_enter(device)) return;
  memory.address = lt_gpu_regions_remove(regions_for(device, memory.kind), memory.address).origin;
  device->driver->release(device->context, memory);
}

bool lt_gpu_grow_buffer(lt_gpu_device *device, lt_memory *buffer, size_t size) {
  if (buffer->size >= size) return true;
  lt_memory larger = {0, size, 256, buffer->kind};
  if (!lt_gpu_allocate((lt_backend_device *)device, &larger)) return false;
  lt_gpu_release((lt_backend_device *)device, *buffer);
  *buffer = larger;
  return true;
}

static lt_status pin(lt_gpu_device *device, lt_range host) {
  lt_gpu_region known = lt_gpu_regions_find(&device->pinned, host.address);
  if (known.end && host.size > known.end - host.address)
    return lt_fail("%zu bytes at %#" PRIxPTR " are locked in part already", host.size,
                   host.address);
  if (known.users) count_user(&device->pinned, host.address, 1);
  if (known.end) return LT_OK;
  lt_gpu_region region = {host.address, host.address + host.size, 0, 1};
  LT_TRY(device->driver->pin(device->context, host, &region.origin));
  if (!region.origin || lt_gpu_regions_add(&device->pinned, region)) return LT_OK;
  device->driver->unpin(device->context, host);
  return lt_out_of_memory();
}

static void unpin(lt_gpu_device *device, uintptr_t address) {
  if (!lt_gpu_regions_find(&device->pinned, address).users ||
      count_user(&device->pinned, address, -1).users)
    return;
  lt_gpu_region region = lt_gpu_regions_remove(&device->pinned, address);
  device->driver->unpin(device->context, (lt_range){region.begin, region.end - region.begin});
}

lt_status lt_gpu_pin(lt_backend_device *handle, lt_range host) {
  static lt_mutex lock;
  lt_gpu_device *device = (lt_gpu_device *)handle;
  lt_status status = lt_gpu_enter(device);
  if (status) return status;
  lt_mutex_lock(&lock);
  if (host.size) status = pin(device, host);
  else unpin(device, host.address);
  lt_mutex_unlock(&lock);
  return status;
}
