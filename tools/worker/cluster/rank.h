// The main thread of a worker in an MPI job: it greets rank 0, keeps in touch, and is dismissed.
#ifndef LIGHTER_WORKER_CLUSTER_RANK_H
#define LIGHTER_WORKER_CLUSTER_RANK_H

// Returns only if it cannot join the job, with the exit status.
int lt_rank_serve(void);

#endif
