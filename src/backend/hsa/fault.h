// Faults, which HSA reports on a thread of its own. The work that met one never completes, so the
// first is kept with its device, and everything asked of that device afterwards fails with it.
#ifndef LIGHTER_BACKEND_HSA_FAULT_H
#define LIGHTER_BACKEND_HSA_FAULT_H

#include "backend/hsa/context.h"

// Under the registry's lock. Without this, the library aborts the process at a memory fault.
LT_MUST_USE lt_status lt_hsa_fault_watch(const lt_hsa_system *system);

// The callback of every queue.
void lt_hsa_fault_in_queue(lt_hsa_result result, lt_hsa_ring *ring, void *context);

void lt_hsa_fault_record(lt_gpu_context *context, const char *format, ...) LT_PRINTF(2, 3);

LT_MUST_USE static inline lt_status lt_hsa_fault_check(lt_gpu_context *context) {
  const char *fault = atomic_load_explicit(&context->fault, memory_order_acquire);
  return LT_UNLIKELY(fault) ? lt_fail("%s", fault) : LT_OK;
}

#endif
