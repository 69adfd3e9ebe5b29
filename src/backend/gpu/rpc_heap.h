// The device memory that kernels get from malloc.
//
// A driver may wait for all kernels before it frees memory, and a kernel may be waiting for the
// server. So freed blocks are kept for later requests until no kernel runs.
#ifndef LIGHTER_BACKEND_GPU_RPC_HEAP_H
#define LIGHTER_BACKEND_GPU_RPC_HEAP_H

#include "backend/gpu/driver.h"
#include "base/mutex.h"

// Starts zeroed but for the first two.
typedef struct {
  const lt_gpu_driver *driver;
  lt_gpu_context *context;
  lt_mutex lock;
  void *live; // a tsearch tree
  struct lt_rpc_block *spare;
} lt_rpc_heap;

// 0 if there is no room.
uintptr_t lt_rpc_heap_allocate(lt_rpc_heap *heap, size_t size);
void lt_rpc_heap_free(lt_rpc_heap *heap, uintptr_t address);

// Gives the freed blocks back to the driver; the second, all of them.
void lt_rpc_heap_trim(lt_rpc_heap *heap);
void lt_rpc_heap_destroy(lt_rpc_heap *heap);

#endif
