// Starting a worker on this machine.
#ifndef LIGHTER_BACKEND_REMOTE_SPAWN_H
#define LIGHTER_BACKEND_REMOTE_SPAWN_H

#include "backend/remote/shared_memory.h"

// Finds the files that a worker needs. It takes the loader's lock, which lt_spawn_worker must not.
void lt_spawn_prepare(void);

// The worker is no child of this process, so the program's calls of wait do not see it.
LT_MUST_USE lt_status lt_spawn_worker(const lt_shared_memory *memory);

#endif
