// What Lighter uses of CUDA's driver API, so that it builds without the toolkit.
#ifndef LIGHTER_BACKEND_CUDA_API_H
#define LIGHTER_BACKEND_CUDA_API_H

#include "base/status.h"

// Each has the value of the name in cuda.h that is given with it.
#define LT_CUDA_CONSTANTS(X)                                                                       \
  X(LT_CUDA_SUCCESS, CUDA_SUCCESS, 0)                                                              \
  X(LT_CUDA_INVALID_VALUE, CUDA_ERROR_INVALID_VALUE, 1)                                            \
  X(LT_CUDA_SHUT_DOWN, CUDA_ERROR_DEINITIALIZED, 4)                                                \
  X(LT_CUDA_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY, 34)                                             \
  X(LT_CUDA_NO_DEVICE, CUDA_ERROR_NO_DEVICE, 100)                                                  \
  X(LT_CUDA_NOT_FOUND, CUDA_ERROR_NOT_FOUND, 500)                                                  \
  X(LT_CUDA_NOT_READY, CUDA_ERROR_NOT_READY, 600)                                                  \
  X(LT_CUDA_ALREADY_PINNED, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712)                        \
  X(LT_CUDA_MOST_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                            \
  X(LT_CUDA_MOST_BLOCK_X, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                  \
  X(LT_CUDA_MOST_GRID_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                                    \
  X(LT_CUDA_USUAL_SHARED_MEMORY, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)               \
  X(LT_CUDA_WARP_SIZE, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10)                                          \
  X(LT_CUDA_MOST_PITCH, CU_DEVICE_ATTRIBUTE_MAX_PITCH, 11)                                         \
  X(LT_CUDA_PROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                              \
  X(LT_CUDA_THREADS_PER_PROCESSOR, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)         \
  X(LT_CUDA_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                               \
  X(LT_CUDA_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                               \
  X(LT_CUDA_REACHES_PAGEABLE_MEMORY, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 88)               \
  X(LT_CUDA_MOST_SHARED_MEMORY, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)         \
  X(LT_CUDA_FUNCTION_MOST_THREADS, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                     \
  X(LT_CUDA_FUNCTION_STATIC_MEMORY, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                        \
  X(LT_CUDA_FUNCTION_MOST_DYNAMIC_MEMORY, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)      \
  X(LT_CUDA_STACK_LIMIT, CU_LIMIT_STACK_SIZE, 0)                                                   \
  X(LT_CUDA_HEAP_LIMIT, CU_LIMIT_MALLOC_HEAP_SIZE, 2)                                              \
  X(LT_CUDA_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER, 5)                                                \
  X(LT_CUDA_LOG_SIZE, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                       \
  X(LT_CUDA_HOST_MEMORY, CU_MEMORYTYPE_HOST, 1)                                                    \
  X(LT_CUDA_DEVICE_MEMORY, CU_MEMORYTYPE_DEVICE, 2)                                                \
  X(LT_CUDA_POINTER_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                     \
  X(LT_CUDA_POINTER_RANGE_START, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                        \
  X(LT_CUDA_POINTER_RANGE_SIZE, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                               \
  X(LT_CUDA_ATTACH_GLOBAL, CU_MEM_ATTACH_GLOBAL, 1)                                                \
  X(LT_CUDA_ALLOCATE_PORTABLE, CU_MEMHOSTALLOC_PORTABLE, 1)                                        \
  X(LT_CUDA_PIN_PORTABLE, CU_MEMHOSTREGISTER_PORTABLE, 1)                                          \
  X(LT_CUDA_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1)                                               \
  X(LT_CUDA_BLOCKING_SYNC, CU_EVENT_BLOCKING_SYNC, 1)                                              \
  X(LT_CUDA_WITHOUT_TIMING, CU_EVENT_DISABLE_TIMING, 2)                                            \
  X(LT_CUDA_PARAMETERS_END, CU_LAUNCH_PARAM_END_AS_INT, 0)                                         \
  X(LT_CUDA_PARAMETERS_AT, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, 1)                               \
  X(LT_CUDA_PARAMETERS_SIZE, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, 2)

#define LT_CUDA_DEFINE_CONSTANT(name, theirs, value) name = (value),
enum { LT_CUDA_CONSTANTS(LT_CUDA_DEFINE_CONSTANT) };

// One side of CUDA_MEMCPY2D.
typedef struct {
  size_t x, y;
  int memory_type;
  void *host;
  uintptr_t device;
  void *array;
  size_t pitch;
} lt_cuda_side;

typedef struct {
  lt_cuda_side from, to;
  size_t width, height;
} lt_cuda_rectangle;

// Each returns a CUresult. A handle is a pointer, a device an int, and its address a uintptr_t.
#define LT_CUDA_FUNCTIONS(X)                                                                       \
  X(cuInit, unsigned)                                                                              \
  X(cuGetErrorString, int, const char **)                                                          \
  X(cuDeviceGetCount, int *)                                                                       \
  X(cuDeviceGet, int *, int)                                                                       \
  X(cuDeviceGetAttribute, int *, int, int)                                                         \
  X(cuDeviceGetName, char *, int, int)                                                             \
  X(cuDeviceGetUuid, unsigned char *, int)                                                         \
  X(cuDeviceGetUuid_v2, unsigned char *, int)                                                      \
  X(cuDeviceTotalMem_v2, size_t *, int)                                                            \
  X(cuDeviceCanAccessPeer, int *, int, int)                                                        \
  X(cuDevicePrimaryCtxRetain, void **, int)                                                        \
  X(cuCtxSetCurrent, void *)                                                                       \
  X(cuCtxSetLimit, int, size_t)                                                                    \
  X(cuCtxEnablePeerAccess, void *, unsigned)                                                       \
  X(cuModuleLoadDataEx, void **, const void *, unsigned, int *, void **)                           \
  X(cuModuleUnload, void *)                                                                        \
  X(cuModuleGetFunction, void **, void *, const char *)                                            \
  X(cuModuleGetGlobal_v2, uintptr_t *, size_t *, void *, const char *)                             \
  X(cuFuncGetAttribute, int *, int, void *)                                                        \
  X(cuFuncSetAttribute, void *, int, int)                                                          \
  X(cuMemAlloc_v2, uintptr_t *, size_t)                                                            \
  X(cuMemAllocManaged, uintptr_t *, size_t, unsigned)                                              \
  X(cuMemFree_v2, uintptr_t)                                                                       \
  X(cuMemHostAlloc, void **, size_t, unsigned)                                                     \
  X(cuMemFreeHost, void *)                                                                         \
  X(cuMemHostRegister_v2, void *, size_t, unsigned)                                                \
  X(cuMemHostUnregister, void *)                                                                   \
  X(cuPointerGetAttributes, unsigned, int *, void **, uintptr_t)                                   \
  X(cuStreamCreate, void **, unsigned)                                                             \
  X(cuStreamSynchronize, void *)                                                                   \
  X(cuStreamQuery, void *)                                                                         \
  X(cuStreamWaitEvent, void *, void *, unsigned)                                                   \
  X(cuEventCreate, void **, unsigned)                                                              \
  X(cuEventRecord, void *, void *)                                                                 \
  X(cuEventSynchronize, void *)                                                                    \
  X(cuEventQuery, void *)                                                                          \
  X(cuMemcpyHtoDAsync_v2, uintptr_t, const void *, size_t, void *)                                 \
  X(cuMemcpyDtoHAsync_v2, void *, uintptr_t, size_t, void *)                                       \
  X(cuMemcpyDtoDAsync_v2, uintptr_t, uintptr_t, size_t, void *)                                    \
  X(cuMemcpyPeerAsync, uintptr_t, void *, uintptr_t, void *, size_t, void *)                       \
  X(cuMemcpy2DAsync_v2, const lt_cuda_rectangle *, void *)                                         \
  X(cuMemsetD8Async, uintptr_t, unsigned char, size_t, void *)                                     \
  X(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    void *, void **, void **)

// Null with a driver before 550.
#define LT_CUDA_RECENT_FUNCTIONS(X) X(cuFuncGetParamInfo, void *, size_t, size_t *, size_t *)

#define LT_CUDA_DEFINE_POINTER(name, ...) int (*name)(__VA_ARGS__);
typedef struct {
  LT_CUDA_FUNCTIONS(LT_CUDA_DEFINE_POINTER)
  LT_CUDA_RECENT_FUNCTIONS(LT_CUDA_DEFINE_POINTER)
} lt_cuda_api;

// Set by lt_cuda_start.
extern lt_cuda_api lt_cuda;

// Loads and starts the driver, once. Returns how many devices it has: 0 if there is no driver.
int lt_cuda_start(void);

LT_FAILURE lt_status lt_cuda_failure(const char *function, int result);

static inline LT_MUST_USE lt_status lt_cuda_check(const char *function, int result) {
  return LT_LIKELY(result == LT_CUDA_SUCCESS) ? LT_OK : lt_cuda_failure(function, result);
}

#define LT_CUDA(function, ...) lt_cuda_check(#function, lt_cuda.function(__VA_ARGS__))

#endif
