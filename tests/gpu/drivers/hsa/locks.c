#include "locks.h"

#include "base/compiler.h"
#include "pools.h"
#include "work.h"

#include <stdlib.h>
#include <sys/mman.h>

static lock *locks;

const lock *lock_by_host_address(uintptr_t address, size_t size) {
  const lock *found = locks;
  while (found && !lt_fits(address - found->host, size, found->size)) found = found->next;
  return found;
}

const lock *lock_by_agent_address(uintptr_t address, size_t size) {
  const lock *found = locks;
  while (found && !lt_fits(address - found->for_agents, size, found->size)) found = found->next;
  return found;
}

hsa_status_t hsa_amd_memory_lock(void *host_ptr, size_t size, hsa_agent_t *listed, int count,
                                 void **agent_ptr) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  REQUIRE(host_ptr && size && agent_ptr, INVALID_ARGUMENT, "a null pointer or no size");
  REQUIRE(!listed == !count, INVALID_ARGUMENT, "the agents and their count disagree");
  uint32_t users = count ? 1 : UINT32_MAX;
  for (int i = 0; i < count; i++) {
    const agent *user = find_agent(listed[i]);
    REQUIRE(user, INVALID_AGENT, "no such agent");
    users |= 1U << user->index;
  }
  uintptr_t host = (uintptr_t)host_ptr, skew = host % PAGE;
  const core_block *block = core_find_overlap(host, size);
  REQUIRE(!block || (block->kind != CORE_DEVICE && block->kind != CORE_GLOBAL), INVALID_ARGUMENT,
          "this is not host memory");
  if (msync((void *)(host - skew), size + skew, MS_ASYNC)) return HSA_STATUS_ERROR;
  // Kept after the unlock, so that a stale address never names another lock.
  char *alias = mmap(NULL, size + skew, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (alias == MAP_FAILED) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  lock *added = allocate(sizeof *added);
  *added = (lock){host, (uintptr_t)alias + skew, size, users, locks};
  locks = added;
  core_count("lock", 1);
  *agent_ptr = alias + skew;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_unlock(void *host_ptr) {
  ENTER(HSA_STATUS_ERROR);
  lock **link = &locks;
  while (*link && (*link)->host != (uintptr_t)host_ptr) link = &(*link)->next;
  lock *removed = *link;
  REQUIRE(removed, INVALID_ARGUMENT, "no lock starts at this address");
  REQUIRE(!work_uses(removed->for_agents, removed->size), INVALID_ARGUMENT,
          "unfinished work uses the memory");
  *link = removed->next;
  free(removed);
  core_count("lock", -1);
  return HSA_STATUS_SUCCESS;
}
