// Memory pools, and which agents may use what comes from them.
#ifndef LIGHTER_TESTS_HSA_POOLS_H
#define LIGHTER_TESTS_HSA_POOLS_H

#include "machine.h"

enum { PAGE = 4096 };

// The CPU has the first three. A GPU has COARSE, FINE and GROUP.
typedef enum { FINE, KERNARG, COARSE, GROUP, POOL_KINDS } pool_kind;

typedef struct {
  agent *owner;
  pool_kind kind;
} pool;

bool find_pool(hsa_amd_memory_pool_t handle, pool *found);
size_t size_of_pool(pool asked);
uint32_t global_flags_of(pool_kind kind);
hsa_amd_memory_pool_access_t access_to_pool(const agent *user, pool asked);

#endif
