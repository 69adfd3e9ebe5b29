// The devices of an MPI job's other ranks, as rank 0 sees them: the remote back end over MPI.
#ifndef LIGHTER_BACKEND_CLUSTER_CLUSTER_H
#define LIGHTER_BACKEND_CLUSTER_CLUSTER_H

#include "backend/backend.h"

extern const lt_backend lt_cluster_backend;

#endif
