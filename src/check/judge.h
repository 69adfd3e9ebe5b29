// Deciding what a fault in the worker means, and how the faulting thread goes on.
#ifndef LIGHTER_CHECK_JUDGE_H
#define LIGHTER_CHECK_JUDGE_H

#include "check/finding.h"

// A fault on its way to a verdict, under the checker's lock.
typedef struct {
  lt_check_launch *launch; // a blank one for an image's constructors and the like
  const lt_fault *fault;
  lt_verdict *verdict;
} lt_trial;

// An lt_fault_judge, whose argument is the checked device.
bool lt_check_judge(void *device, const lt_fault *fault, lt_verdict *verdict);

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

#endif
