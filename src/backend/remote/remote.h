// The remote back end over shared memory. backend/cluster is the same over MPI.
#ifndef LIGHTER_BACKEND_REMOTE_REMOTE_H
#define LIGHTER_BACKEND_REMOTE_REMOTE_H

#include "backend/backend.h"

// CPU devices that cannot see the host's memory, nor the host theirs.
extern const lt_backend lt_isolated_backend;

#endif
