// The checker keeps device memory closed in order to see each use. Linux answers a system call on
// closed pages with EFAULT instead of a fault, so such calls are trapped and made on a copy.
#ifndef LIGHTER_WORKER_SYSTEM_CALLS_H
#define LIGHTER_WORKER_SYSTEM_CALLS_H

#include "base/batch.h"

#ifdef __x86_64__
// For all threads, and so of no effect once one of them is confined. Open pages take no harm.
void lt_system_calls_guard(lt_range range);
bool lt_system_calls_are_guarded(uintptr_t address);
#else // which has no checker
static inline void lt_system_calls_guard(lt_range range) { (void)range; }
static inline bool lt_system_calls_are_guarded(uintptr_t address) { return (void)address, true; }
#endif

#endif
