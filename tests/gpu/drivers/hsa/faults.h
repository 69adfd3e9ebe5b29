// Errors that reach the program on a thread of the runtime's. Where no callback takes one, the
// process stops, as on the real runtime.
#ifndef LIGHTER_TESTS_HSA_FAULTS_H
#define LIGHTER_TESTS_HSA_FAULTS_H

#include "queues.h"

void raise_queue_error(queue *source, hsa_status_t status);
void raise_memory_fault(const agent *gpu, uintptr_t address);
void forget_event_handlers(void);

#endif
