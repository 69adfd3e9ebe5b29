// An asynchronous copy "might" stage pageable memory at once, so here it is read or written only
// when the copy is waited for.
#include "driver.h"

static size_t extent(const core_transfer *transfer, size_t step) {
  return (transfer->rows ? transfer->rows - 1 : 0) * step + transfer->size;
}

static CUresult check_side(CUmemorytype type, uintptr_t address, size_t size) {
  const core_block *block = core_find(address, size);
  bool is_pageable = core_is_ordinary(address, size) && !core_find(address, 1);
  REQUIRE(block || (is_pageable && type != CU_MEMORYTYPE_DEVICE), INVALID_VALUE, "it names %s",
          core_why_not_found(address, size));
  uintptr_t start, end = UINTPTR_MAX;
  if (block) find_bounds(block, address, &start, &end);
  REQUIRE(size <= end - address, INVALID_VALUE, "it runs from one allocation into the next");
  bool is_on_device = block && (block->kind == CORE_DEVICE || block->kind == CORE_GLOBAL);
  REQUIRE(type != CU_MEMORYTYPE_HOST || !is_on_device, INVALID_VALUE,
          "its host side is device memory");
  return CUDA_SUCCESS;
}

static CUresult queue_copy(CUmemorytype to, CUmemorytype from, core_transfer transfer,
                           CUstream stream) {
  TRY(find_stream(stream, &stream));
  if (!transfer.size) return CUDA_SUCCESS;
  TRY(check_side(to, transfer.to, extent(&transfer, transfer.to_step)));
  TRY(check_side(from, transfer.from, extent(&transfer, transfer.from_step)));
  stream_add(stream, (work){.kind = WORK_COPY, .transfer = transfer});
  // Real drivers do stage it, and LLVM 19 relies on that for small firstprivate arrays.
  if (current->infers_contexts && !core_find(transfer.from, 1))
    return stream_run(stream, stream->queued);
  return CUDA_SUCCESS;
}

static core_transfer plain(uintptr_t to, uintptr_t from, size_t size) {
  return (core_transfer){.to = to, .from = from, .size = size};
}

API cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
  CONTEXT_CALL(UNKNOWN);
  return queue_copy(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST, plain(to, (uintptr_t)from, size),
                    stream);
}

API cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
  CONTEXT_CALL(UNKNOWN);
  return queue_copy(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE, plain((uintptr_t)to, from, size),
                    stream);
}

API cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  CONTEXT_CALL(UNKNOWN);
  return queue_copy(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE, plain(to, from, size), stream);
}

API cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) {
  CONTEXT_CALL(UNKNOWN);
  TRY(queue_copy(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST, plain(to, (uintptr_t)from, size), NULL));
  return stream_run(current->null_stream, current->null_stream->queued);
}

API cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) {
  CONTEXT_CALL(UNKNOWN);
  TRY(queue_copy(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE, plain((uintptr_t)to, from, size), NULL));
  return stream_run(current->null_stream, current->null_stream->queued);
}

static bool belongs_to(CUcontext context, uintptr_t address) {
  const core_block *block = core_find(address, 1);
  return !block || context->infers_contexts || block->device == &context->device ||
         (block->kind != CORE_DEVICE && block->kind != CORE_GLOBAL);
}

API cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t size, CUstream stream) {
  CONTEXT_CALL(UNKNOWN);
  REQUIRE(is_context(to_context) && is_context(from_context), INVALID_CONTEXT, "no such context");
  REQUIRE(belongs_to(to_context, to) && belongs_to(from_context, from), INVALID_VALUE,
          "the memory belongs to another context");
  return queue_copy(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE, plain(to, from, size), stream);
}

static bool is_linear(CUmemorytype type) {
  return type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE ||
         type == CU_MEMORYTYPE_UNIFIED;
}

API cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream) {
  CONTEXT_CALL(UNKNOWN);
  CUmemorytype to_type = copy->dstMemoryType, from_type = copy->srcMemoryType;
  size_t width = copy->WidthInBytes;
  REQUIRE(is_linear(to_type) && is_linear(from_type), INVALID_VALUE, "unknown type of memory");
  REQUIRE(copy->dstPitch >= width + copy->dstXInBytes &&
              copy->srcPitch >= width + copy->srcXInBytes,
          INVALID_VALUE, "a pitch is less than the width");
  REQUIRE(copy->dstPitch <= MOST_PITCH && copy->srcPitch <= MOST_PITCH, INVALID_VALUE,
          "a pitch is over the limit");
  // This "may fail for pitches not computed by cuMemAllocPitch", which rounds up to 512.
  bool is_within_device = to_type == CU_MEMORYTYPE_DEVICE && from_type == CU_MEMORYTYPE_DEVICE;
  if (is_within_device && (copy->dstPitch | copy->srcPitch) % 512) return CUDA_ERROR_INVALID_VALUE;
  uintptr_t to = to_type == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->dstHost : copy->dstDevice;
  uintptr_t from = from_type == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->srcHost : copy->srcDevice;
  core_transfer transfer = {.to = to + copy->dstY * copy->dstPitch + copy->dstXInBytes,
                            .from = from + copy->srcY * copy->srcPitch + copy->srcXInBytes,
                            .size = copy->Height ? width : 0,
                            .rows = copy->Height,
                            .to_step = copy->dstPitch,
                            .from_step = copy->srcPitch};
  return queue_copy(to_type, from_type, transfer, stream);
}

API cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t size, CUstream stream) {
  CONTEXT_CALL(UNKNOWN);
  TRY(find_stream(stream, &stream));
  if (!size) return CUDA_SUCCESS;
  TRY(check_side(CU_MEMORYTYPE_DEVICE, to, size));
  stream_add(stream, (work){.kind = WORK_FILL, .transfer = plain(to, 0, size), .byte = byte});
  return CUDA_SUCCESS;
}
