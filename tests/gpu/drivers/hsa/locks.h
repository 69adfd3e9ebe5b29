// The program's own memory, pinned. Agents know it by another address, which the host cannot use.
#ifndef LIGHTER_TESTS_HSA_LOCKS_H
#define LIGHTER_TESTS_HSA_LOCKS_H

#include "machine.h"

typedef struct lock {
  uintptr_t host, for_agents;
  size_t size;
  uint32_t users; // a bit for each agent's index
  struct lock *next;
} lock;

// Null unless one lock holds all of the range.
const lock *lock_by_host_address(uintptr_t address, size_t size);
const lock *lock_by_agent_address(uintptr_t address, size_t size);

#endif
