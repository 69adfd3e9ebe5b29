// Faults in the worker. The host judges each, and the faulting thread does as it is told.
#ifndef LIGHTER_WORKER_FAULT_H
#define LIGHTER_WORKER_FAULT_H

#include "backend/remote/protocol.h"

// Where the host cannot judge, `report` gets the faults instead. If it returns, the process dies.
void lt_faults_catch(void (*report)(const lt_fault *fault));

#endif
