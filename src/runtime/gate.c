#include "runtime/gate.h"

#include "base/backoff.h"

enum { DRAIN_MS = 1000 };

// A later destructor may be waiting for a thread that is held here.
enum { HELD_AT_EXIT_MS = 2000 };

struct lt_gate lt_gate;
LT_THREAD_LOCAL int lt_gate_depth;
static LT_THREAD_LOCAL bool has_closed_it;

void lt_gate_wait(bool is_deferred) {
  if (lt_gate_depth > 0 || has_closed_it) return;
  for (lt_backoff backoff = {0};;) {
    lt_gate_state state = lt_gate.state;
    if (state == LT_GATE_OPEN || (state == LT_GATE_CLOSED_FOR_EXIT && is_deferred)) return;
    lt_readers_leave(&lt_gate.inside);
    while (lt_gate.state == state) {
      lt_backoff_wait(&backoff);
      if (state == LT_GATE_CLOSED_FOR_EXIT && lt_backoff_exceeds(&backoff, HELD_AT_EXIT_MS))
        lt_gate.state = LT_GATE_OPEN;
    }
    lt_readers_enter(&lt_gate.inside);
  }
}

bool lt_gate_close(lt_gate_state reason) {
  if (lt_gate_depth > 0) return false;
  lt_backoff backoff = {0};
  for (lt_gate_state open = LT_GATE_OPEN;
       !atomic_compare_exchange_weak(&lt_gate.state, &open, reason); open = LT_GATE_OPEN) {
    if (open == LT_GATE_CLOSED_FOR_EXIT) return false;
    lt_backoff_wait(&backoff);
  }
  has_closed_it = true;
  for (backoff = (lt_backoff){0}; !lt_gate_is_alone(); lt_backoff_wait(&backoff)) {
    if (!lt_backoff_exceeds(&backoff, DRAIN_MS)) continue;
    lt_gate_open();
    return false;
  }
  return true;
}

void lt_gate_open(void) {
  has_closed_it = false;
  lt_gate.state = LT_GATE_OPEN;
}

bool lt_gate_reset(void) {
  bool had_others = !lt_gate_is_alone();
  lt_readers_reset(&lt_gate.inside, lt_gate_depth);
  lt_gate.deferred = 0;
  lt_gate_open();
  return had_others;
}
