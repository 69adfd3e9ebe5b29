// What the checker can tell of the host's memory. Under the checker's lock.
#ifndef LIGHTER_CHECK_HOST_MEMORY_H
#define LIGHTER_CHECK_HOST_MEMORY_H

#include "check/heap.h"

// Null if the module was not preloaded.
extern lt_heap *lt_host_heap;

// The allocation or static variable that holds the address; zeros if none is known.
lt_range lt_host_object_at(uintptr_t address);
lt_range lt_host_allocation_at(uintptr_t address);

// How many of these bytes come before the first hole in the address space.
size_t lt_host_mapped_bytes(uintptr_t address, size_t size);

void lt_host_memory_forget(void);

#endif
