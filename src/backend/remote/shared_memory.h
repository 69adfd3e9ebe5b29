// The host's view of the memory files behind a worker.
//
// The host keeps the device's addresses to itself and closed, so that its use of a device pointer
// faults, and copies through a window onto the same memory. Pinned and managed memory is in a file
// of its own, which the host and all its workers have open at one address.
//
// Addresses are free, so all is mapped at the start. Under `ulimit -v` they are not: the device's
// addresses are then only left unused, and windows grow and shrink with what is allocated.
#ifndef LIGHTER_BACKEND_REMOTE_SHARED_MEMORY_H
#define LIGHTER_BACKEND_REMOTE_SHARED_MEMORY_H

#include "backend/remote/area.h"
#include "backend/remote/shared_file.h"

typedef struct {
  lt_shared_header *header;
  lt_range all;       // the device's addresses, which the next two divide
  lt_area own;        // device memory
  lt_area spare_area; // closed in the worker too, and left to the checker
  lt_range spare;     // the part of that which is mapped
  lt_area *common;
  int descriptors[LT_SHARED_FILES]; // to start the worker with
} lt_shared_memory;

// `memory` is zeroed. Calls of these three do not overlap.
LT_MUST_USE lt_status lt_shared_memory_create(lt_shared_memory *memory);
void lt_shared_memory_close_descriptors(const lt_shared_memory *memory);
void lt_shared_memory_destroy(lt_shared_memory *memory);

// In the child of a fork, whose own workers must not share the parent's pinned memory.
void lt_shared_memory_forget_common(void);

// The rest is for the checker, under its lock.

// Adds about that much to the end of `spare`. Returns what was added, which may be nothing.
lt_range lt_shared_memory_widen_spare(lt_shared_memory *memory, size_t size);

// Opens pages at the device's addresses to the host, or closes them all again.
bool lt_shared_memory_let_host_in(const lt_shared_memory *memory, lt_range pages);
void lt_shared_memory_shut_host_out(const lt_shared_memory *memory);

#endif
