// AQL queues.
#ifndef LIGHTER_TESTS_HSA_QUEUES_H
#define LIGHTER_TESTS_HSA_QUEUES_H

#include "machine.h"
#include "signals.h"

typedef struct {
  void (*function)(hsa_status_t status, hsa_queue_t *source, void *data);
  void *data;
} queue_callback;

typedef struct queue {
  hsa_queue_t shown; // its id is its handle
  agent *gpu;
  queue_callback callback;
  signal_state doorbell;
  // Packets below `read` are finished, and those below `taken` have been submitted.
  uint64_t read, taken, rung, written;
  struct packet **packets; // for each slot, null once finished
  unsigned idle_polls;
  bool holds_writes;    // a kernel has run since the last release to the system
  uint64_t acquired_at; // the `memory_age` of its last acquire from the system
} queue;

// Grows whenever the host or a copy may have written what a GPU has in its caches.
extern uint64_t memory_age;
static inline void make_caches_stale(void) { memory_age++; }

void ring_doorbell(queue *rung, uint64_t index);

#endif
