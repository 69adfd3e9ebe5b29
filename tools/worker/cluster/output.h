// What kernels print goes to rank 0 with each reply. Through the launcher, it would reach the user
// at any time and bypass the program's redirections.
#ifndef LIGHTER_WORKER_CLUSTER_OUTPUT_H
#define LIGHTER_WORKER_CLUSTER_OUTPUT_H

#include <stdint.h>

// After MPI's start, which may turn stdout's buffer off, and before any kernel prints.
void lt_output_hold(void);

void lt_output_send(uint32_t channel);

#endif
