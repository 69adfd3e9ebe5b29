// Faults in the worker. The host judges each, and the faulting thread does as it is told.
#ifndef LIGHTER_WORKER_FAULT_H
#define LIGHTER_WORKER_FAULT_H

void lt_faults_catch(void);

#endif
