#include "base/backoff.h"

#include "base/clock.h"
#include "base/machine.h"

#include <sched.h>

enum { PAUSES = 24, YIELDS = 40, SHORTEST_SLEEP_US = 50, LONGEST_SLEEP_US = 1000 };

bool lt_try_yield(void) {
  // Trying again costs a slice, which is thus a thirty-second of the time.
  enum { SHORTEST_SLICE_NS = 400000, SOON = 4, RESPITE = 32, LONGEST_RESPITE_NS = 200000000 };
  static LT_THREAD_LOCAL uint64_t crowded_until;
  uint64_t start = lt_now_ns();
  if (start < crowded_until) return false;
  sched_yield();
  uint64_t lost = lt_now_ns() - start;
  if (lost < SHORTEST_SLICE_NS) return true;
  // One alone may be an interrupt, or the hypervisor.
  bool recurs = start - crowded_until < SOON * lost;
  crowded_until = start + lost + (recurs ? LT_MIN(RESPITE * lost, LONGEST_RESPITE_NS) : 0);
  return true;
}

bool lt_backoff_would_sleep(const lt_backoff *backoff) {
  return backoff->rounds >= PAUSES + YIELDS;
}

void lt_backoff_wait(lt_backoff *backoff) {
  if (lt_backoff_would_sleep(backoff)) {
    uint64_t nap_us = LT_MIN(SHORTEST_SLEEP_US + backoff->slept_us / 16, LONGEST_SLEEP_US);
    lt_sleep_ns(nap_us * 1000);
    backoff->slept_us += nap_us;
  } else if (backoff->rounds++ < PAUSES) {
    lt_machine_pause();
  } else if (!lt_try_yield()) {
    backoff->rounds = PAUSES + YIELDS;
  }
}

void lt_backoff_wait_keenly(lt_backoff *backoff) {
  enum { PAUSES_PER_YIELD = 256, KEEN_ROUNDS = 128 * PAUSES_PER_YIELD };
  if (backoff->rounds >= KEEN_ROUNDS) lt_backoff_wait(backoff);
  else if (++backoff->rounds % PAUSES_PER_YIELD) lt_machine_pause();
  else if (!lt_try_yield()) backoff->rounds = KEEN_ROUNDS;
}
