#ifndef LIGHTER_TESTS_HSA_SIGNALS_H
#define LIGHTER_TESTS_HSA_SIGNALS_H

#include "runtime.h"

typedef struct {
  hsa_signal_value_t value;
  struct queue *doorbell_of;
  bool is_for_gpus_only;
  bool hides_writes; // the kernel that last completed it released nothing to the system
  unsigned polls;    // since work last named it as its completion
  // Unfinished work that completes it, and that waits for it.
  unsigned producers, watchers;
  struct work *newest_producer;
} signal_state;

bool holds(hsa_signal_value_t value, hsa_signal_condition_t condition, hsa_signal_value_t compared);

#endif
