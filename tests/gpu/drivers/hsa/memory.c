#include "memory.h"

#include "locks.h"
#include "pools.h"
#include "work.h"

// A block's flags hold a bit for each agent that may use it, then its pool's handle.
enum { POOL_SHIFT = 32 };

static bool pool_of(const core_block *block, pool *found) {
  return block && find_pool((hsa_amd_memory_pool_t){block->flags >> POOL_SHIFT}, found);
}

static void grant(core_block *block, uint32_t users) {
  block->flags = block->flags >> POOL_SHIFT << POOL_SHIFT | users;
}

bool is_withheld(const agent *user, uintptr_t address) {
  const core_block *block = core_find(address, 1);
  pool source;
  return pool_of(block, &source) && !(block->flags >> user->index & 1);
}

bool is_kernarg_memory(uintptr_t address, size_t size) {
  pool source;
  return pool_of(core_find(address, size), &source) && source.kind == KERNARG;
}

uintptr_t unaliased(uintptr_t address) {
  const lock *locked = lock_by_agent_address(address, 1);
  return locked ? address - locked->for_agents + locked->host : address;
}

const char *why_out_of_reach(const agent *user, uintptr_t address, size_t size) {
  const lock *locked = lock_by_agent_address(address, 1);
  if (locked && !lock_by_agent_address(address, size)) return "past the end of locked memory";
  if (locked) return locked->users >> user->index & 1 ? NULL : "memory locked for other agents";
  const core_block *block = core_find(address, size);
  pool source;
  if (pool_of(block, &source))
    return is_withheld(user, address) ? "memory that the agent was not allowed to access" : NULL;
  if (block && (block->kind == CORE_GLOBAL || block->kind == CORE_DEVICE))
    return block->device == &user->device ? NULL : "another device's variable or memory";
  if (!block && !core_is_ordinary(address, size)) return core_why_not_found(address, size);
  if (!user->processor || user->xnack == ON) return NULL;
  return lock_by_host_address(address, size) ? "the host's address of locked memory"
                                             : "host memory that is not locked";
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t handle, size_t size, uint32_t flags,
                                          void **ptr) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  pool source;
  REQUIRE(ptr && size && !flags, INVALID_ARGUMENT, "no result, no size, or reserved flags");
  REQUIRE(find_pool(handle, &source), INVALID_MEMORY_POOL, "no such pool");
  REQUIRE(source.kind != GROUP, INVALID_ALLOCATION, "the host may not allocate from this pool");
  if (size > size_of_pool(source)) return HSA_STATUS_ERROR_INVALID_ALLOCATION;
  core_block *block = source.owner->processor
                          ? core_allocate(&source.owner->device, CORE_DEVICE, size, PAGE)
                          : core_allocate(NULL, CORE_PINNED, size, PAGE);
  if (!block) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  block->flags = handle.handle << POOL_SHIFT;
  grant(block, 1U << source.owner->index);
  *ptr = (void *)block->address;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_free(void *ptr) {
  ENTER(HSA_STATUS_ERROR);
  if (!ptr) return HSA_STATUS_SUCCESS;
  core_block *block = core_find((uintptr_t)ptr, 1);
  pool source;
  REQUIRE(pool_of(block, &source) && block->address == (uintptr_t)ptr, INVALID_ALLOCATION,
          "no allocation starts at this address");
  REQUIRE(!work_uses(block->address, block->size), INVALID_ALLOCATION,
          "unfinished work uses the memory");
  core_release(block);
  return HSA_STATUS_SUCCESS;
}

// The list replaces the earlier one.
hsa_status_t hsa_amd_agents_allow_access(uint32_t count, const hsa_agent_t *listed,
                                         const uint32_t *flags, const void *ptr) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  REQUIRE(count && listed && !flags, INVALID_ARGUMENT, "no agents, or reserved flags");
  core_block *block = core_find((uintptr_t)ptr, 1);
  pool source;
  REQUIRE(pool_of(block, &source) && block->address == (uintptr_t)ptr, INVALID_ARGUMENT,
          "no allocation starts at this address");
  uint32_t users = 1U << source.owner->index;
  for (uint32_t i = 0; i < count; i++) {
    const agent *user = find_agent(listed[i]);
    REQUIRE(user, INVALID_AGENT, "no such agent");
    REQUIRE(access_to_pool(user, source) != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED,
            INVALID_ARGUMENT, "an agent can never access this pool");
    users |= 1U << user->index;
  }
  grant(block, users);
  return HSA_STATUS_SUCCESS;
}

static uint32_t describe_pointer(uintptr_t address, hsa_amd_pointer_info_t *info) {
  const core_block *block = core_find(address, 1);
  const lock *locked = lock_by_host_address(unaliased(address), 1);
  pool source;
  if (pool_of(block, &source)) {
    info->type = HSA_EXT_POINTER_TYPE_HSA;
    info->agentBaseAddress = (void *)block->address;
    info->hostBaseAddress = source.owner->processor ? NULL : info->agentBaseAddress;
    info->sizeInBytes = block->size;
    info->agentOwner = handle_of(source.owner);
    info->global_flags = global_flags_of(source.kind);
    return (uint32_t)block->flags;
  }
  if (!locked) return 0;
  info->type = HSA_EXT_POINTER_TYPE_LOCKED;
  info->agentBaseAddress = (void *)locked->for_agents;
  info->hostBaseAddress = (void *)locked->host;
  info->sizeInBytes = locked->size;
  info->agentOwner = handle_of(&agents[0]);
  info->global_flags = global_flags_of(COARSE);
  return locked->users;
}

hsa_status_t hsa_amd_pointer_info(const void *ptr, hsa_amd_pointer_info_t *info,
                                  void *(*alloc)(size_t), uint32_t *count, hsa_agent_t **listed) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  REQUIRE(ptr && info && info->size, INVALID_ARGUMENT, "a null pointer, or no size in the result");
  hsa_amd_pointer_info_t found = {.size = info->size < sizeof found ? info->size : sizeof found};
  uint32_t users = describe_pointer((uintptr_t)ptr, &found);
  memcpy(info, &found, found.size);
  if (!alloc || !count || !listed) return HSA_STATUS_SUCCESS;
  *count = 0;
  *listed = alloc(agent_count * sizeof **listed);
  if (!*listed) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  for (unsigned i = 0; i < agent_count; i++)
    if (users >> i & 1) (*listed)[(*count)++] = handle_of(&agents[i]);
  return HSA_STATUS_SUCCESS;
}
