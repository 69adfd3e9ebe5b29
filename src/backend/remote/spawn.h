// Starting a worker on this machine.
#ifndef LIGHTER_BACKEND_REMOTE_SPAWN_H
#define LIGHTER_BACKEND_REMOTE_SPAWN_H

#include "backend/remote/shared_memory.h"

// The exit status of a worker that cannot map even the place for its last words.
enum { LT_WORKER_LACKS_MEMORY = 71 };

// Finds the files that a worker needs. It takes the loader's lock, which lt_spawn_worker must not.
void lt_spawn_prepare(void);

// The worker is no child of this process, so the program's calls of wait do not see it.
LT_MUST_USE lt_status lt_spawn_worker(const lt_shared_memory *memory);

// Why a worker with this wait status gave up; null if it did not say.
LT_MUST_USE lt_status lt_spawn_last_words(const lt_shared_header *header, int outcome);

#endif
