// This process's place in an MPI job, as its launcher's variables give it. Launchers start each
// other, and leave the variables of those before them, so all of these go by the innermost.
#ifndef LIGHTER_BASE_RANK_H
#define LIGHTER_BASE_RANK_H

#include "base/settings.h"
#include "base/status.h"

// -1 outside a job.
int lt_rank_in_job(void);

// The same for naming files, but -1 in a cluster job, where only one rank runs the program.
int lt_rank_of_program(void);

// How many ranks the job has; -1 if the launcher does not say.
int lt_rank_count(void);

// The family of MPI that the launcher belongs to; LT_MPI_AUTO if it serves any.
lt_mpi_family lt_rank_family(void);

// Among the ranks of its own node. Leaves `*rank` as it is outside a job.
LT_MUST_USE lt_status lt_rank_on_node(int *rank);

#endif
