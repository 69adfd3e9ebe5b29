#include "base/backoff.h"

#include "base/clock.h"
#include "base/machine.h"

#include <sched.h>

enum { PAUSES = 24, YIELDS = 40, SHORTEST_SLEEP_US = 50, LONGEST_SLEEP_US = 1000 };

bool lt_backoff_would_sleep(const lt_backoff *backoff) {
  return backoff->rounds >= PAUSES + YIELDS;
}

void lt_backoff_wait(lt_backoff *backoff) {
  if (lt_backoff_would_sleep(backoff)) {
    uint64_t nap_us = LT_MIN(SHORTEST_SLEEP_US + backoff->slept_us / 16, LONGEST_SLEEP_US);
    lt_sleep_ns(nap_us * 1000);
    backoff->slept_us += nap_us;
  } else if (backoff->rounds++ >= PAUSES) {
    sched_yield();
  } else {
    lt_machine_pause();
  }
}

void lt_backoff_wait_keenly(lt_backoff *backoff) {
  enum { PAUSES_PER_YIELD = 256, KEEN_ROUNDS = 128 * PAUSES_PER_YIELD };
  if (backoff->rounds >= KEEN_ROUNDS) lt_backoff_wait(backoff);
  else if (++backoff->rounds % PAUSES_PER_YIELD == 0) sched_yield();
  else lt_machine_pause();
}
