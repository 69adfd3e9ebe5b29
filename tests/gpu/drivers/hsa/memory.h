// Allocations from pools, and the rights of agents to them.
#ifndef LIGHTER_TESTS_HSA_MEMORY_H
#define LIGHTER_TESTS_HSA_MEMORY_H

#include "machine.h"

// Null if the agent can use all of the range; else what the range is, for a message.
const char *why_out_of_reach(const agent *user, uintptr_t address, size_t size);

// Whether the address is in a pool's allocation to which the agent has no right.
bool is_withheld(const agent *user, uintptr_t address);

bool is_kernarg_memory(uintptr_t address, size_t size);

// The address by which the core knows it, which differs for locked memory.
uintptr_t unaliased(uintptr_t address);

#endif
