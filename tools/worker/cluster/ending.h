// What ends a rank's service before its dismissal. The thread that runs into it leaves a notice for
// the main thread to send, and sleeps: the process must live on to finish MPI with the others.
#ifndef LIGHTER_WORKER_CLUSTER_ENDING_H
#define LIGHTER_WORKER_CLUSTER_ENDING_H

#include "backend/cluster/messages.h"

// On the main thread. A kernel's `lt_cpu_self.owner` points to the head of its request.
void lt_ending_prepare(void);

// Null while there is none.
const lt_notice *lt_ending_notice(void);

// Consumes the failure. On the main thread it prints that and aborts the job.
_Noreturn void lt_ending_fail(lt_status failure);

// The same for a failure of MPI, which may only follow from another rank's end.
_Noreturn void lt_ending_lose_touch(lt_status failure);

static inline void lt_ending_check(lt_status status) {
  if (LT_UNLIKELY(status)) lt_ending_lose_touch(status);
}

#endif
