// What the checks of a running kernel share: its launch's blocks, and the ways to go on from a
// fault.
#ifndef LIGHTER_CHECK_TRIAL_H
#define LIGHTER_CHECK_TRIAL_H

#include "check/finding.h"

// A fault on its way to a verdict, under the checker's lock.
typedef struct {
  lt_check_launch *launch; // a blank one for an image's constructors and the like
  const lt_fault *fault;
  lt_verdict *verdict;
} lt_trial;

// Whether to report this now. If the callers are not known yet, the verdict asks for them, and the
// fault comes again.
bool lt_trial_reports(const lt_trial *trial, lt_finding_kind kind, uintptr_t pc,
                      const void *subject);

static inline bool lt_trial_awaits_trace(const lt_trial *trial) {
  return trial->verdict->action == LT_VERDICT_TRACE;
}

// Whether the instruction is the program's own. The C library reads past the ends of strings.
bool lt_trial_is_in_image(const lt_trial *trial);

// Opens the faulting page for one instruction, or the range for good.
void lt_trial_step(const lt_trial *trial);
void lt_trial_open(const lt_trial *trial, lt_range pages, bool allows_writes);

// For an access to memory that is not the kernel's: whether to step over it and look at the next.
static inline bool lt_launch_may_step_stray(lt_check_launch *launch) {
  enum { MOST_STEPS = 64 }; // enough to meet each line of a loop's body
  return launch->look == LT_LOOK_CLOSE && launch->stray_steps++ < MOST_STEPS;
}

static inline const char *lt_trial_verb(const lt_trial *trial) {
  return trial->fault->writes ? "writes" : "reads";
}

static inline size_t lt_launch_item_count(const lt_check_launch *launch) {
  return launch->plan ? launch->plan->items.count : 0;
}

// The block that an item leads the kernel to, or null; for the second, only a live one. Under the
// lock.
lt_check_block *lt_launch_block_of(const lt_check_launch *launch, const lt_item *item);
lt_check_block *lt_launch_item_block(const lt_check_launch *launch, size_t index);

#endif
