// The worker's view of the files that it shares with the host.
#ifndef LIGHTER_WORKER_SHARED_H
#define LIGHTER_WORKER_SHARED_H

#include "backend/remote/shared_file.h"

extern lt_shared_header *lt_shared;

// Ends the process if it was given no such file, or one from another version.
void lt_shared_map_header(void);

void lt_shared_map_memory(void);

// Maps as much of the memory as the host now does. Only needed if the header says that it grows.
LT_MUST_USE lt_status lt_shared_catch_up(void);

#endif
