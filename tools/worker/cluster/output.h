// What kernels print to stdout goes to rank 0 with each reply. Through the launcher, it would reach
// the user at any time and bypass the program's redirections.
#ifndef LIGHTER_WORKER_CLUSTER_OUTPUT_H
#define LIGHTER_WORKER_CLUSTER_OUTPUT_H

#include <stdint.h>

// Before MPI's start, which may load C++'s library.
void lt_output_hold(void);

void lt_output_send(uint32_t channel);

// Gives the launcher what is held, when no reply will come.
void lt_output_release(void);

// Likewise if it has been held for a second, so that a long kernel can show its progress. All that
// the program printed before the launch is out by then.
void lt_output_release_stale(void);

#endif
