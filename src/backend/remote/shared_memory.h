// The host's view of the memory files behind a worker.
//
// The host keeps the device's addresses to itself and closed, so that its use of a device pointer
// faults, and copies through a window onto the same memory. Pinned and managed memory is in a file
// of its own, which the host and all its workers have open at one address.
#ifndef LIGHTER_BACKEND_REMOTE_SHARED_MEMORY_H
#define LIGHTER_BACKEND_REMOTE_SHARED_MEMORY_H

#include "backend/remote/area.h"
#include "backend/remote/shared_file.h"

typedef struct {
  lt_shared_header *header;
  lt_range all;   // the device's addresses, which the next two divide
  lt_area own;    // device memory
  lt_range spare; // closed in the worker too, and left to the checker
  lt_area *common;
  int descriptor, common_descriptor; // to start the worker with
} lt_shared_memory;

// `memory` is zeroed. Calls do not overlap. The caller closes `memory->descriptor`.
LT_MUST_USE lt_status lt_shared_memory_create(lt_shared_memory *memory);
void lt_shared_memory_destroy(lt_shared_memory *memory);

// In the child of a fork, whose own workers must not share the parent's pinned memory.
void lt_shared_memory_forget_common(void);

#endif
