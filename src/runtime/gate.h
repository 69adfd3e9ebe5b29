// Every construct and device routine passes this gate, so that a hard pause and the end of the
// process can wait until none is in progress.
#ifndef LIGHTER_RUNTIME_GATE_H
#define LIGHTER_RUNTIME_GATE_H

#include "base/readers.h"

typedef enum { LT_GATE_OPEN, LT_GATE_PAUSED, LT_GATE_CLOSED_FOR_EXIT } lt_gate_state;

extern struct lt_gate {
  _Atomic lt_gate_state state;
  lt_readers inside;
  // Constructs in flight with no thread. Each is added by a thread that is inside.
  atomic_int deferred;
} lt_gate;

extern LT_THREAD_LOCAL int lt_gate_depth;

void lt_gate_wait(bool is_deferred);

// libomp's destructor waits for deferred work, so at exit that is let through.
static inline void lt_gate_enter(bool is_deferred) {
  lt_readers_enter(&lt_gate.inside);
  if (LT_UNLIKELY(atomic_load(&lt_gate.state) != LT_GATE_OPEN)) lt_gate_wait(is_deferred);
  lt_gate_depth++;
}

// To go on with a deferred construct, which whoever closes the gate is waiting for.
static inline void lt_gate_reenter(void) {
  lt_readers_enter(&lt_gate.inside);
  lt_gate_depth++;
}

static inline void lt_gate_leave(void) {
  lt_gate_depth--;
  lt_readers_leave(&lt_gate.inside);
}

static inline bool lt_gate_is_alone(void) {
  return lt_readers_count(&lt_gate.inside) == lt_gate_depth && !lt_gate.deferred;
}

// Shuts out other threads and waits for those inside. Gives up after about a second, or at once
// if the caller is inside itself, and then returns false with the gate open.
bool lt_gate_close(lt_gate_state reason);
void lt_gate_open(void);

// In the child of a fork. Returns whether another's construct was in progress.
bool lt_gate_reset(void);

#endif
