#include "driver.h"

_Thread_local CUcontext current;

CUresult check_context(void) {
  TRY(check_initialised());
  REQUIRE(is_context(current), INVALID_CONTEXT, "this thread has no current context");
  return current->fault;
}

API cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  DRIVER_CALL();
  TRY(find_device(device, context));
  (*context)->references++;
  core_count("context", 1);
  return CUDA_SUCCESS;
}

API cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  DRIVER_CALL();
  CUcontext context;
  TRY(find_device(device, &context));
  REQUIRE(context->references, INVALID_CONTEXT, "the context is not retained");
  context->references--;
  core_count("context", -1);
  return CUDA_SUCCESS;
}

// The flags choose how a thread waits, which makes no difference here.
API cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  DRIVER_CALL();
  CUcontext context;
  REQUIRE(flags <= UINT8_MAX, INVALID_VALUE, "unknown flags");
  return find_device(device, &context);
}

API cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active) {
  DRIVER_CALL();
  CUcontext context;
  TRY(find_device(device, &context));
  *flags = 0;
  *is_active = context->references > 0;
  return CUDA_SUCCESS;
}

API cuCtxSetCurrent(CUcontext context) {
  DRIVER_CALL();
  REQUIRE(!context || is_context(context), INVALID_CONTEXT, "no such context");
  current = context;
  last_queried = NULL;
  return CUDA_SUCCESS;
}

API cuCtxGetCurrent(CUcontext *context) {
  DRIVER_CALL();
  *context = current;
  return CUDA_SUCCESS;
}

API cuCtxGetLimit(size_t *value, CUlimit limit) {
  CONTEXT_CALL(UNKNOWN);
  REQUIRE(limit <= CU_LIMIT_MALLOC_HEAP_SIZE, UNSUPPORTED_LIMIT, "no limit %d", (int)limit);
  *value = current->limits[limit];
  return CUDA_SUCCESS;
}

API cuCtxSetLimit(CUlimit limit, size_t value) {
  CONTEXT_CALL(UNKNOWN);
  REQUIRE(limit <= CU_LIMIT_MALLOC_HEAP_SIZE, UNSUPPORTED_LIMIT, "no limit %d", (int)limit);
  REQUIRE(limit != CU_LIMIT_MALLOC_HEAP_SIZE || !current->has_used_heap, INVALID_VALUE,
          "a kernel that uses the heap has been launched");
  current->limits[limit] = value;
  core_trace("limit", "\"limit\":%d,\"value\":%zu", (int)limit, value);
  return CUDA_SUCCESS;
}

static bool are_peers(CUcontext a, CUcontext b) {
  return a != b && a->has_peers && b->has_peers && a->sm / 10 == b->sm / 10;
}

API cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  DRIVER_CALL();
  CUcontext own, other;
  TRY(find_device(device, &own));
  TRY(find_device(peer, &other));
  *can = are_peers(own, other);
  return CUDA_SUCCESS;
}

API cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  CONTEXT_CALL(UNKNOWN);
  REQUIRE(flags == 0, INVALID_VALUE, "the flags must be 0");
  REQUIRE(is_context(peer) && peer != current, INVALID_CONTEXT, "the peer is no other context");
  REQUIRE(are_peers(current, peer), PEER_ACCESS_UNSUPPORTED, "these devices are not peers");
  // Another user of the primary context may have done it, so asking is no mistake.
  if (current->device.peers & peer->device.bit) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  current->device.peers |= peer->device.bit;
  return CUDA_SUCCESS;
}
