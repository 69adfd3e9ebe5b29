// Rank 0's thread that keeps in touch with the workers, from their start to their dismissal.
#ifndef LIGHTER_BACKEND_CLUSTER_SUPERVISOR_H
#define LIGHTER_BACKEND_CLUSTER_SUPERVISOR_H

#include "backend/cluster/worker.h"

LT_MUST_USE lt_status lt_supervisor_start(lt_workers workers);

// Consumes the cause. The job ends soon after, by a construct's error or else the supervisor's.
void lt_supervisor_lose(lt_worker *worker, lt_status cause);

// Dismisses the workers and finishes MPI, or aborts the job if one is lost.
void lt_supervisor_end(bool has_failed);

#endif
