#include "runtime/allocation.h"

typedef struct {
  lt_memory memory;
  void *owner; // in the pool; null for pinned and managed memory, which is not pooled
} allocation;

static bool obtain_unseen(lt_device *device, allocation *made) {
  lt_memory *memory = &made->memory;
  if (memory->kind != LT_MEMORY_DEVICE) {
    if (device->backend->allocate(device->handle, memory)) return true;
    lt_devices_trim_pools();
    return device->backend->allocate(device->handle, memory);
  }
  lt_block block = {0};
  lt_mutex_lock(&device->pool.lock);
  bool taken = lt_device_take(device, (lt_need){memory->size, memory->alignment}, &block);
  lt_mutex_unlock(&device->pool.lock);
  memory->address = block.address;
  made->owner = block.owner;
  return taken;
}

// Watchers hear only of device memory.
static bool obtain(lt_device *device, allocation *made) {
  lt_routine_event event;
  if (made->memory.kind != LT_MEMORY_DEVICE || !lt_watchers) return obtain_unseen(device, made);
  lt_routine_event_begin(&event, &device->watched,
                         (lt_operation){.kind = LT_OPERATION_ALLOCATE, .size = made->memory.size});
  bool is_obtained = obtain_unseen(device, made);
  event.operation.block = event.operation.device = made->memory.address;
  lt_routine_event_end(&event, !is_obtained);
  return is_obtained;
}

static void give_to_pool(lt_device *device, lt_block block) {
  lt_routine_event event;
  lt_routine_event_begin(&event, &device->watched,
                         (lt_operation){.kind = LT_OPERATION_FREE, .block = block.address});
  lt_pool_free(&device->pool, &block, 1);
  lt_routine_event_end(&event, false);
}

static void give_back(lt_device *device, allocation *made) {
  if (made->owner) give_to_pool(device, (lt_block){made->memory.address, made->owner});
  else device->backend->release(device->handle, made->memory);
  free(made);
}

uintptr_t lt_allocation_make(lt_device *device, size_t size, lt_memory_kind kind) {
  // A type's alignment divides its size. Past GPU drivers' 256 bytes, only small arrays of such a
  // type are likely, and large arrays are better off at addresses that differ in their low bits.
  size_t alignment = lt_alignment_of(size, size < 2 * LT_MIB ? LT_GREATEST_ALIGNMENT : 4 * LT_KIB);
  allocation *made = size <= PTRDIFF_MAX ? malloc(sizeof *made) : NULL;
  if (!made) return 0;
  *made = (allocation){.memory = {0, size, LT_MAX(alignment, LT_CACHE_LINE), kind}};
  if (!obtain(device, made)) {
    free(made);
    return 0;
  }
  uintptr_t address = made->memory.address;
  lt_mutex_lock(&device->allocation_lock);
  bool is_recorded = lt_btree_put(&device->allocations, address, made);
  lt_mutex_unlock(&device->allocation_lock);
  if (!is_recorded) give_back(device, made);
  return is_recorded ? address : 0;
}

bool lt_allocation_free(lt_device *device, uintptr_t address) {
  lt_mutex_lock(&device->allocation_lock);
  allocation *made = lt_btree_find(&device->allocations, address).value;
  if (made) lt_btree_remove(&device->allocations, address);
  lt_mutex_unlock(&device->allocation_lock);
  if (made) give_back(device, made);
  return made != NULL;
}

bool lt_allocation_holds(lt_device *device, uintptr_t address) {
  bool holds = false;
  lt_mutex_lock(&device->allocation_lock);
  for (lt_btree_pair next = {0}; !holds &&
                                 (next = lt_btree_above(&device->allocations, next.key)).key &&
                                 next.key <= address;)
    holds = address - next.key < ((const allocation *)next.value)->memory.size;
  lt_mutex_unlock(&device->allocation_lock);
  return holds;
}

size_t lt_allocation_total_bytes(lt_device *device) {
  size_t total = 0;
  lt_mutex_lock(&device->allocation_lock);
  for (lt_btree_pair next = {0}; (next = lt_btree_above(&device->allocations, next.key)).key;)
    total += ((const allocation *)next.value)->memory.size;
  lt_mutex_unlock(&device->allocation_lock);
  return total;
}

void lt_allocation_free_device_memory(lt_device *device) {
  for (uintptr_t address = 0;;) {
    lt_mutex_lock(&device->allocation_lock);
    lt_btree_pair next = lt_btree_above(&device->allocations, address);
    bool is_device_memory = next.key && ((const allocation *)next.value)->owner;
    lt_mutex_unlock(&device->allocation_lock);
    if (!next.key) return;
    address = next.key;
    if (is_device_memory) lt_allocation_free(device, address);
  }
}
