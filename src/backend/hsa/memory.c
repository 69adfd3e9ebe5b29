#include "backend/hsa/context.h"

typedef struct {
  const lt_hsa_library *hsa;
  lt_hsa_pools pools;
} pool_search;

static void keep_global_pool(lt_hsa_pools *pools, lt_hsa_pool pool, uint32_t flags, size_t size) {
  if (flags & LT_HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) {
    if (!pools->arguments.handle) pools->arguments = pool;
  } else if (flags & LT_HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED) {
    if (!pools->fine.handle) pools->fine = pool;
  } else if (flags & LT_HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED && !pools->coarse.handle) {
    pools->coarse = pool;
    pools->coarse_size = size;
  }
}

static lt_hsa_result consider_pool(lt_hsa_pool pool, void *argument) {
  pool_search *search = argument;
  __auto_type get = search->hsa->amd_memory_pool_get_info;
  uint32_t segment, flags;
  size_t size;
  bool can_allocate;
  if (get(pool, LT_HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment) ||
      get(pool, LT_HSA_AMD_MEMORY_POOL_INFO_SIZE, &size))
    return LT_HSA_STATUS_SUCCESS;
  if (segment == LT_HSA_AMD_SEGMENT_GROUP) search->pools.team_memory = size;
  if (segment == LT_HSA_AMD_SEGMENT_GLOBAL &&
      !get(pool, LT_HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags) &&
      !get(pool, LT_HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED, &can_allocate) && can_allocate)
    keep_global_pool(&search->pools, pool, flags, size);
  return LT_HSA_STATUS_SUCCESS;
}

lt_hsa_pools lt_hsa_pools_of(const lt_hsa_library *hsa, lt_hsa_agent agent) {
  pool_search search = {.hsa = hsa};
  hsa->amd_agent_iterate_memory_pools(agent, consider_pool, &search);
  // The pool for arguments is fine-grained too, but second best, as GPUs do not cache it.
  if (!search.pools.fine.handle) search.pools.fine = search.pools.arguments;
  return search.pools;
}

// `users` is null if the pool's own agent is the only one.
static void *allocate(const lt_hsa_library *hsa, lt_hsa_pool pool, size_t size,
                      const lt_hsa_agents *users) {
  void *block = NULL;
  if (hsa->amd_memory_pool_allocate(pool, LT_MAX(size, 1), 0, &block)) return NULL;
  if (!users || !hsa->amd_agents_allow_access((uint32_t)users->count, users->at, NULL, block))
    return block;
  hsa->amd_memory_pool_free(block);
  return NULL;
}

void *lt_hsa_allocate_on_host(lt_gpu_context *context, lt_hsa_pool pool, size_t size) {
  return allocate(context->hsa, pool, size, &context->system->gpus);
}

bool lt_hsa_is_peer(const lt_gpu_context *owner, const lt_gpu_context *gpu) {
  LT_FOR_EACH(lt_hsa_agent, peer, owner->peers)
    if (peer->handle == gpu->agent.handle) return true;
  return false;
}

// Managed memory is pinned memory: both sides reach it at one address, with or without XNACK.
bool lt_hsa_allocate(lt_gpu_context *context, lt_memory *memory) {
  const lt_hsa_agents *peers = context->peers.count > 1 ? &context->peers : NULL;
  void *block = memory->kind == LT_MEMORY_DEVICE
                    ? allocate(context->hsa, context->pools.coarse, memory->size, peers)
                    : lt_hsa_allocate_on_host(context, context->host_pools.fine, memory->size);
  if (block) memory->address = (uintptr_t)block;
  return block != NULL;
}

// After a fault, work that never completed may still refer to the memory.
void lt_hsa_release(lt_gpu_context *context, lt_memory memory) {
  if (!context->fault) context->hsa->amd_memory_pool_free((void *)memory.address);
}

lt_status lt_hsa_pin(lt_gpu_context *context, lt_range host, uintptr_t *pinned) {
  void *for_gpus = NULL;
  LT_TRY(lt_hsa_check(
      context->hsa,
      context->hsa->amd_memory_lock((void *)host.address, host.size, NULL, 0, &for_gpus),
      "pin host memory"));
  *pinned = (uintptr_t)for_gpus;
  return LT_OK;
}

void lt_hsa_unpin(lt_gpu_context *context, lt_range host) {
  if (!context->fault) context->hsa->amd_memory_unlock((void *)host.address);
}
