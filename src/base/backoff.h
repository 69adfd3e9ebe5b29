// Waiting for another thread by polling. The other side pays nothing, and fork leaves no waiter
// behind, which condition variables cannot offer.
#ifndef LIGHTER_BASE_BACKOFF_H
#define LIGHTER_BASE_BACKOFF_H

#include "base/compiler.h"

// Starts zeroed.
typedef struct {
  unsigned rounds;
  uint64_t slept_us;
} lt_backoff;

// Yields the core, unless this thread's yields have lately cost it whole time slices: then it
// returns false, and the caller should sleep, since a thread that is woken gets a core at once.
bool lt_try_yield(void);

// Pauses at first, then yields, then sleeps: long spinning starves the other side on one core.
void lt_backoff_wait(lt_backoff *backoff);

// For threads that work in step, one on each core: yields for a millisecond or so before it sleeps.
void lt_backoff_wait_keenly(lt_backoff *backoff);

// Whether the next wait would sleep, for callers that have a better way to block.
bool lt_backoff_would_sleep(const lt_backoff *backoff);

static inline bool lt_backoff_exceeds(const lt_backoff *backoff, unsigned milliseconds) {
  return backoff->slept_us >= (uint64_t)milliseconds * 1000;
}

#endif
