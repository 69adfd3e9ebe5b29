// This process's place in an MPI job, as its launcher's variables give it.
#ifndef LIGHTER_BASE_RANK_H
#define LIGHTER_BASE_RANK_H

#include "base/status.h"

// -1 outside a job.
int lt_rank_in_job(void);

// Among the ranks of its own node. Leaves `*rank` as it is outside a job.
LT_MUST_USE lt_status lt_rank_on_node(int *rank);

#endif
