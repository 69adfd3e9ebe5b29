// `--cluster`: the command's part on each rank of the job.
#ifndef LIGHTER_TOOLS_CLUSTER_H
#define LIGHTER_TOOLS_CLUSTER_H

#include "base/status.h"

// Follows lt_settings_load, and does nothing without the setting. On a rank other than 0 it runs
// the worker and returns only a failure. On rank 0 it leaves the rank's record for the program; if
// none takes that, this process dismisses the workers when it exits.
LT_MUST_USE lt_status lt_cluster_begin(void);

// If this process has used the workers itself: dismisses them, ahead of MPI's exit handlers.
void lt_cluster_end(void);

#endif
