// Memory pools, and who may reach what comes from them.
#ifndef LIGHTER_BACKEND_HSA_MEMORY_H
#define LIGHTER_BACKEND_HSA_MEMORY_H

#include "backend/hsa/context.h"

lt_hsa_pools lt_hsa_pools_of(const lt_hsa_library *hsa, lt_hsa_agent agent);

// From one of the host's pools, for every GPU to use, and aligned to a page. Null if there is no
// room.
void *lt_hsa_allocate_on_host(lt_gpu_context *context, lt_hsa_pool pool, size_t size);

// Whether `gpu` can reach what is allocated on `owner`.
bool lt_hsa_is_peer(const lt_gpu_context *owner, const lt_gpu_context *gpu);

bool lt_hsa_allocate(lt_gpu_context *context, lt_memory *memory);
void lt_hsa_release(lt_gpu_context *context, lt_memory memory);
LT_MUST_USE lt_status lt_hsa_pin(lt_gpu_context *context, lt_range host, uintptr_t *pinned);
void lt_hsa_unpin(lt_gpu_context *context, lt_range host);

#endif
