// The routines that allocate and free device memory.
#include "runtime/allocation.h"

#include "api/export.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"

static void *allocate(size_t size, int number, lt_memory_kind kind, const char *routine) {
  lt_device *device;
  void *memory = NULL;
  lt_gate_enter(false);
  if (lt_routine_device(number, routine, &device) && size)
    memory = device ? (void *)lt_allocation_make(device, size, kind) : malloc(size);
  lt_gate_leave();
  return memory;
}

// The device that the memory came from, which has now taken it back; null if there is none.
static lt_device *free_anywhere(lt_device *likely, void *memory) {
  if (likely && lt_allocation_free(likely, (uintptr_t)memory)) return likely;
  LT_FOR_EACH_OPEN_DEVICE(device)
    if (device != likely && lt_allocation_free(device, (uintptr_t)memory)) return device;
  return NULL;
}

// libomp frees through whichever device is the default by then, so only `is_strict` callers care.
static void release(void *memory, int number, bool is_strict, const char *routine) {
  lt_device *named;
  if (!memory) return;
  lt_gate_enter(false);
  if (lt_routine_device(number, routine, &named)) {
    lt_device *owner = free_anywhere(named, memory);
    bool is_wrong = owner ? owner != named && is_strict : named != NULL;
    if (!owner && !named) free(memory);
    else if (is_wrong && (lt_watchers & 1U << LT_WATCHER_CHECKER))
      LT_TELL(lt_watchers, misfreed, routine, (uintptr_t)memory,
              named ? number : LT_DEVICE_INITIAL);
    else if (!owner)
      lt_routine_succeeded(
          routine,
          lt_fail("%p is not memory of device %d, or has been freed already", memory, number));
    else if (is_wrong)
      lt_routine_succeeded(routine, lt_fail("%p is memory of device %d, not of device %d", memory,
                                            owner->number, number));
  }
  lt_gate_leave();
}

LT_EXPORT void *omp_target_alloc(size_t size, int device) {
  LT_NOTE_CALLER();
  return allocate(size, device, LT_MEMORY_DEVICE, __func__);
}

LT_EXPORT void omp_target_free(void *memory, int device) {
  LT_NOTE_CALLER();
  release(memory, device, true, __func__);
}

#define ALLOCATOR(place, kind)                                                                     \
  LT_EXPORT void *llvm_omp_target_alloc_##place(size_t size, int device) {                         \
    LT_NOTE_CALLER();                                                                              \
    return allocate(size, device, kind, __func__);                                                 \
  }                                                                                                \
  LT_EXPORT void llvm_omp_target_free_##place(void *memory, int device) {                          \
    LT_NOTE_CALLER();                                                                              \
    release(memory, device, false, __func__);                                                      \
  }
ALLOCATOR(device, LT_MEMORY_DEVICE)
ALLOCATOR(host, LT_MEMORY_PINNED_HOST)
ALLOCATOR(shared, LT_MEMORY_MANAGED)

static bool pin(lt_range host, int number, const char *routine) {
  lt_device *device;
  lt_gate_enter(false);
  bool succeeded = lt_routine_device(number, routine, &device) &&
                   (!device || !device->backend->pin ||
                    lt_routine_succeeded(routine, device->backend->pin(device->handle, host)));
  lt_gate_leave();
  return succeeded;
}

LT_EXPORT void *llvm_omp_target_lock_mem(void *memory, size_t size, int number) {
  return memory && size && pin((lt_range){(uintptr_t)memory, size}, number, __func__) ? memory
                                                                                      : NULL;
}

LT_EXPORT void llvm_omp_target_unlock_mem(void *memory, int number) {
  if (memory) pin((lt_range){(uintptr_t)memory, 0}, number, __func__);
}

// The host has no dynamic shared memory. Inside a kernel, its back end answers instead.
LT_EXPORT void *llvm_omp_target_dynamic_shared_alloc(void) { return NULL; }
LT_EXPORT void *llvm_omp_get_dynamic_shared(void) { return NULL; }

// For the memory spaces of OpenMP 6.0, from libomp 21 on. Each device is one resource.
LT_EXPORT int __tgt_get_mem_resources(int count, const int *devices, LT_UNUSED int host_access,
                                      LT_UNUSED uintptr_t memory_space, int *resources) {
  for (int i = 0; i < count; i++)
    if (devices[i] < 0 || devices[i] >= lt_dispatch_device_count()) return 0;
  for (int i = 0; resources && i < count; i++) resources[i] = devices[i];
  return count;
}

// The allocator is libomp's private structure. Managed memory serves whichever devices it names.
LT_EXPORT void *__tgt_omp_alloc(size_t size, LT_UNUSED uintptr_t allocator) {
  return allocate(size, 0, LT_MEMORY_MANAGED, "omp_alloc");
}

LT_EXPORT void __tgt_omp_free(void *memory, LT_UNUSED uintptr_t allocator) {
  release(memory, 0, false, "omp_free");
}
