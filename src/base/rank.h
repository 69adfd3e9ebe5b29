// This process's place in an MPI job, as its launcher's variables give it.
#ifndef LIGHTER_BASE_RANK_H
#define LIGHTER_BASE_RANK_H

#include "base/status.h"

// -1 outside a job.
int lt_rank_in_job(void);

// The same for naming files, but -1 in a cluster job, where only one rank runs the program.
int lt_rank_of_program(void);

// How many ranks the job has; -1 if the launcher does not say.
int lt_rank_count(void);

// Among the ranks of its own node. Leaves `*rank` as it is outside a job.
LT_MUST_USE lt_status lt_rank_on_node(int *rank);

#endif
