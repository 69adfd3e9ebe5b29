// Waste that shows as something done before: duplicates, round trips and repeated allocations. The
// history has a fixed size, and forgets. The caller holds the recorder's lock.
#ifndef LIGHTER_OBSERVE_PROFILE_REPEATS_H
#define LIGHTER_OBSERVE_PROFILE_REPEATS_H

#include "observe/profile/store.h"

// An operation, with where it is counted.
typedef struct {
  const lt_operation *operation;
  int device;
  uint32_t subject;
  uint64_t serial; // of its construct
} lt_counted;

static inline lt_profile_tally lt_counted_tally(const lt_counted *counted) {
  const lt_operation *operation = counted->operation;
  return (lt_profile_tally){1, lt_operation_bytes(operation),
                            operation->end_ns - operation->start_ns};
}

// Of the host's side of a copy that has just ended. Needs no lock.
uint64_t lt_repeats_hash(const lt_operation *copy);

// These return a bit for each lt_waste that they counted.
unsigned lt_repeats_note_copy(const lt_counted *copy, uint64_t hash);
unsigned lt_repeats_note_allocation(const lt_counted *allocation);

void lt_repeats_forget(void);

#endif
