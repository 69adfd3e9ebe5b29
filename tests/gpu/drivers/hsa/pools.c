#include "pools.h"

enum { FIRST_POOL = 0x900100 };

static bool has_pool(const agent *owner, pool_kind kind) {
  return kind != (owner->processor ? KERNARG : GROUP);
}

bool find_pool(hsa_amd_memory_pool_t handle, pool *found) {
  uint64_t number = handle.handle - FIRST_POOL;
  if (number / POOL_KINDS >= agent_count) return false;
  *found = (pool){&agents[number / POOL_KINDS], number % POOL_KINDS};
  return has_pool(found->owner, found->kind);
}

size_t size_of_pool(pool asked) {
  if (asked.kind == GROUP) return GROUP_MEMORY;
  return asked.owner->processor ? asked.owner->device.capacity : 64UL << 30;
}

uint32_t global_flags_of(pool_kind kind) {
  if (kind == GROUP) return 0;
  if (kind == COARSE) return HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
  return HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED |
         (kind == KERNARG ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT : 0);
}

// No GPU's memory is open to the CPU, as on a machine with a small PCI window.
hsa_amd_memory_pool_access_t access_to_pool(const agent *user, pool asked) {
  if (user == asked.owner) return HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT;
  bool is_peer =
      asked.kind == COARSE && user->processor && !user->is_alone && !asked.owner->is_alone;
  return !asked.owner->processor || is_peer ? HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT
                                            : HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t handle, hsa_status_t (*callback)(hsa_amd_memory_pool_t, void *), void *data) {
  ENTER(HSA_STATUS_ERROR);
  const agent *owner = find_agent(handle);
  REQUIRE(owner, INVALID_AGENT, "no such agent");
  REQUIRE(callback, INVALID_ARGUMENT, "no callback");
  hsa_status_t status = HSA_STATUS_SUCCESS;
  for (pool_kind kind = 0; kind < POOL_KINDS && !status; kind++)
    if (has_pool(owner, kind))
      status =
          callback((hsa_amd_memory_pool_t){FIRST_POOL + owner->index * POOL_KINDS + kind}, data);
  return status;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t handle,
                                          hsa_amd_memory_pool_info_t attribute, void *value) {
  ENTER(HSA_STATUS_ERROR);
  pool asked;
  REQUIRE(find_pool(handle, &asked), INVALID_MEMORY_POOL, "no such pool");
  REQUIRE(value, INVALID_ARGUMENT, "no place for the value");
  bool is_global = asked.kind != GROUP;
  switch (attribute) {
  case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
    ANSWER(hsa_amd_segment_t, is_global ? HSA_AMD_SEGMENT_GLOBAL : HSA_AMD_SEGMENT_GROUP);
  case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS: ANSWER(uint32_t, global_flags_of(asked.kind));
  case HSA_AMD_MEMORY_POOL_INFO_SIZE: ANSWER(size_t, size_of_pool(asked));
  case HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE: ANSWER(size_t, is_global ? size_of_pool(asked) : 0);
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED: ANSWER(bool, is_global);
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT: ANSWER(size_t, is_global ? PAGE : 0);
  case HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL: ANSWER(bool, !asked.owner->processor);
  default: return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent_handle,
                                                hsa_amd_memory_pool_t handle,
                                                hsa_amd_agent_memory_pool_info_t attribute,
                                                void *value) {
  ENTER(HSA_STATUS_ERROR);
  const agent *user = find_agent(agent_handle);
  pool asked;
  REQUIRE(user, INVALID_AGENT, "no such agent");
  REQUIRE(find_pool(handle, &asked), INVALID_MEMORY_POOL, "no such pool");
  REQUIRE(value, INVALID_ARGUMENT, "no place for the value");
  hsa_amd_memory_pool_access_t access = access_to_pool(user, asked);
  switch (attribute) {
  case HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS: ANSWER(hsa_amd_memory_pool_access_t, access);
  case HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS:
    ANSWER(uint32_t, access == HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
  default: return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}
