// Freeing "may" wait for queued work, so here it does not: that work then finds its memory gone.
#include "driver.h"

enum { DEVICE_ALIGNMENT = 256, HOST_ALIGNMENT = 512, HOST_ALLOC_FLAGS = 7, REGISTER_FLAGS = 15 };

static CUresult allocate(core_memory_kind kind, size_t size, CUdeviceptr *address) {
  REQUIRE(size, INVALID_VALUE, "the size is 0");
  const core_block *block = core_allocate(&current->device, kind, size,
                                          kind == CORE_PINNED ? HOST_ALIGNMENT : DEVICE_ALIGNMENT);
  if (!block) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = block->address;
  return CUDA_SUCCESS;
}

static CUresult allocate_pinned(size_t size, void **host) {
  CUdeviceptr address;
  TRY(allocate(CORE_PINNED, size, &address));
  *host = (void *)address;
  return CUDA_SUCCESS;
}

static CUresult release(uintptr_t address, core_memory_kind kind, core_memory_kind other_kind) {
  if (!address) return CUDA_SUCCESS;
  core_block *block = core_find(address, 1);
  REQUIRE(block, INVALID_VALUE, "it frees %s", core_why_not_found(address, 1));
  REQUIRE(block->address == address, INVALID_VALUE, "it frees the middle of an allocation");
  REQUIRE(block->kind == kind || block->kind == other_kind, INVALID_VALUE,
          "it frees another kind of memory");
  core_release(block);
  return CUDA_SUCCESS;
}

// The real driver cuts small allocations from a larger block, one right after the other.
enum { SLOT = 512, SLOTS = 64 };
static struct {
  const core_block *block;
  size_t used;
} packed;

void find_bounds(const core_block *block, uintptr_t address, uintptr_t *start, uintptr_t *end) {
  *start = block == packed.block ? address - address % SLOT : block->address;
  *end = *start + (block == packed.block ? SLOT : block->size);
}

static bool is_packed(uintptr_t address) {
  return packed.block && core_find(address, 1) == packed.block;
}

API cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
  CONTEXT_CALL(OUT_OF_MEMORY);
  if (current->packs_blocks && size == SLOT && packed.used < SLOTS) {
    if (!packed.block)
      packed.block = core_allocate(&current->device, CORE_DEVICE, (size_t)SLOTS * SLOT, SLOT);
    if (!packed.block) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = packed.block->address + packed.used++ * SLOT;
    return CUDA_SUCCESS;
  }
  return allocate(CORE_DEVICE, size, address);
}

API cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
  CONTEXT_CALL(OUT_OF_MEMORY);
  REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, INVALID_VALUE,
          "the flags must say what it is attached to");
  return allocate(CORE_MANAGED, size, address);
}

API cuMemFree_v2(CUdeviceptr address) {
  CONTEXT_CALL(UNKNOWN);
  return is_packed(address) ? CUDA_SUCCESS : release(address, CORE_DEVICE, CORE_MANAGED);
}

API cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
  CONTEXT_CALL(OUT_OF_MEMORY);
  TRY(find_stream(stream, &stream));
  return allocate(CORE_DEVICE, size, address);
}

API cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  CONTEXT_CALL(UNKNOWN);
  TRY(find_stream(stream, &stream));
  TRY(stream_run(stream, stream->queued));
  return release(address, CORE_DEVICE, CORE_DEVICE);
}

API cuMemGetInfo_v2(size_t *available, size_t *total) {
  CONTEXT_CALL(UNKNOWN);
  *total = current->device.capacity;
  *available = *total - current->device.used;
  return CUDA_SUCCESS;
}

API cuMemHostAlloc(void **host, size_t size, unsigned flags) {
  CONTEXT_CALL(OUT_OF_MEMORY);
  REQUIRE(flags <= HOST_ALLOC_FLAGS, INVALID_VALUE, "unknown flags");
  return allocate_pinned(size, host);
}

API cuMemAllocHost_v2(void **host, size_t size) {
  CONTEXT_CALL(OUT_OF_MEMORY);
  return allocate_pinned(size, host);
}

API cuMemFreeHost(void *host) {
  CONTEXT_CALL(UNKNOWN);
  return release((uintptr_t)host, CORE_PINNED, CORE_PINNED);
}

API cuMemHostRegister_v2(void *host, size_t size, unsigned flags) {
  CONTEXT_CALL(OUT_OF_MEMORY);
  uintptr_t address = (uintptr_t)host;
  REQUIRE(size && flags <= REGISTER_FLAGS, INVALID_VALUE, "no size, or unknown flags");
  REQUIRE(core_is_ordinary(address, size), INVALID_VALUE, "the memory is not the program's own");
  // A caller cannot know what the program has registered, so asking is no mistake.
  if (core_find_overlap(address, size)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  core_register(&current->device, address, size);
  return CUDA_SUCCESS;
}

API cuMemHostUnregister(void *host) {
  CONTEXT_CALL(UNKNOWN);
  core_block *block = core_find((uintptr_t)host, 1);
  REQUIRE(block && block->kind == CORE_REGISTERED && block->address == (uintptr_t)host,
          HOST_MEMORY_NOT_REGISTERED, "no registered range starts there");
  core_release(block);
  return CUDA_SUCCESS;
}

// Memory that the driver does not know gets zeros.
API cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers,
                           CUdeviceptr address) {
  CONTEXT_CALL(UNKNOWN);
  const core_block *block = core_find(address, 1);
  uintptr_t start = 0, end = 0;
  if (block) find_bounds(block, address, &start, &end);
  bool is_host = block && (block->kind == CORE_PINNED || block->kind == CORE_REGISTERED);
  for (unsigned i = 0; i < count; i++) {
    switch (attributes[i]) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      *(unsigned *)answers[i] = !block ? 0 : is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
      break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)answers[i] = start; break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)answers[i] = end - start; break;
    default: REQUIRE(false, INVALID_VALUE, "the stand-in has no attribute %d", (int)attributes[i]);
    }
  }
  return CUDA_SUCCESS;
}
