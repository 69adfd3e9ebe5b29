// Waste that shows as something done before: duplicates, round trips and repeated allocations. The
// history grows up to a cap, and then forgets. The caller holds the recorder's lock.
#ifndef LIGHTER_OBSERVE_PROFILE_REPEATS_H
#define LIGHTER_OBSERVE_PROFILE_REPEATS_H

#include "observe/profile/store.h"

// An operation, with where it is counted.
typedef struct {
  const lt_operation *operation;
  int device;
  uint32_t subject, event;
  uint64_t serial;    // of its construct
  bool is_descriptor; // or an attached pointer; it adds bytes and time, but no count
} lt_counted;

static inline lt_profile_tally lt_counted_tally(const lt_counted *counted) {
  const lt_operation *operation = counted->operation;
  return (lt_profile_tally){!counted->is_descriptor, lt_operation_bytes(operation),
                            operation->end_ns - operation->start_ns};
}

static inline void lt_counted_waste(const lt_counted *counted, lt_waste waste) {
  lt_store_waste(counted->subject, waste, counted->serial, lt_counted_tally(counted));
  lt_store_mark_event(counted->event, waste);
}

// The waste that it is, or LT_WASTE_COUNT.
lt_waste lt_repeats_note_copy(const lt_counted *copy, uint64_t hash);

// Whether it is waste.
bool lt_repeats_note_allocation(const lt_counted *allocation);

void lt_repeats_forget(void);

#endif
