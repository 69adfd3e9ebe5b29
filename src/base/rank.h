// This process's place in an MPI job, as its launcher's variables give it.
#ifndef LIGHTER_BASE_RANK_H
#define LIGHTER_BASE_RANK_H

// -1 outside a job.
int lt_rank_in_job(void);

#endif
