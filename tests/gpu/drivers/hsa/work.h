// Copies, packets and handlers that have been submitted. None runs until somebody waits, and then
// only what the awaited signal is documented to follow, so a missing dependency gives wrong data.
#ifndef LIGHTER_TESTS_HSA_WORK_H
#define LIGHTER_TESTS_HSA_WORK_H

#include "signals.h"

typedef enum {
  FINISHED,
  GOES_ON, // it is to run again
  FAILED,  // its completion signal turns negative
  HUNG,    // it never completes, and holds up what follows it
} outcome;

// The first member of an allocation, which is freed once the work is over.
typedef struct work {
  outcome (*run)(struct work *self);
  struct work *(*predecessor)(const struct work *self); // optional, like the next
  bool (*uses)(const struct work *self, uintptr_t address, size_t size);
  hsa_signal_condition_t condition; // what it awaits of each signal; "equal to 0" if left out
  hsa_signal_value_t compared;
  bool is_kernel;

  signal_state **awaited, *completion;
  size_t awaited_count;
  bool is_hung;
  struct work *older, *newer;
} work;

// Handles that name no signal are left out.
void submit_work(work *added, size_t count, const hsa_signal_t *awaited, hsa_signal_t completion);
void drop_work(work *dropped);

// Takes one step towards `goal`, which may be null, and may let go of the lock. False if nothing
// can run.
bool advance_work(work *goal);

// Whether unfinished work names any of the range.
bool work_uses(uintptr_t address, size_t size);

static inline bool overlap(uintptr_t one, size_t one_size, uintptr_t other, size_t other_size) {
  return one < other + other_size && other < one + one_size;
}

#endif
