#include "check/judge.h"

#include "check/bounds.h"
#include "check/contents.h"
#include "check/globals.h"
#include "check/unmapped.h"

#include <signal.h>

// These return false if the kernel cannot go on.

static bool judge_crash(const lt_trial *trial) {
  const lt_fault *fault = trial->fault;
  if (!lt_trial_reports(trial, LT_FINDING_KERNEL_CRASH, 0, NULL))
    return lt_trial_awaits_trace(trial);
  lt_finding finding = lt_finding_in_kernel(LT_FINDING_KERNEL_CRASH, NULL, trial->launch, fault);
  if (fault->signal != SIGSEGV) {
    lt_finding_say(&finding, "the kernel crashes: %s", strsignal(fault->signal));
  } else if (fault->has_address) {
    lt_finding_say(&finding, "the kernel %s %p, where it has no such memory",
                   fault->executes ? "calls" : lt_trial_verb(trial), (void *)fault->address);
    lt_finding_advise(&finding, "look for a wrong index, a constant that is written, or a stack "
                                "that needs a larger OMP_STACKSIZE");
  } else {
    lt_finding_say(&finding, "the kernel uses a wild or misaligned pointer");
    lt_finding_advise(&finding, "if the pointer is in mapped data, copy it in with 'to', and map "
                                "what it points to");
  }
  lt_finding_report(&finding);
  return false;
}

static bool judge_in_device_memory(const lt_trial *trial) {
  const lt_fault *fault = trial->fault;
  lt_check_block *block = lt_check_block_at(trial->launch->device, fault->address);
  if (!block || block->is_freed ||
      !lt_range_holds(lt_pages_around(block->begin, block->end), fault->address, 1)) {
    lt_bounds_judge_stray(trial, block);
    return true;
  }
  bool is_within = lt_range_holds((lt_range){block->begin, block->end - block->begin},
                                  fault->access.address, fault->access.size);
  if (!is_within && (fault->writes || lt_trial_is_in_image(trial))) lt_bounds_report(trial, block);
  if (!lt_trial_awaits_trace(trial)) lt_contents_judge(trial, block, is_within);
  return true;
}

static bool judge(const lt_trial *trial) {
  const lt_fault *fault = trial->fault;
  if (!fault->has_address) return judge_crash(trial);
  if (!fault->executes) {
    if (lt_range_holds(trial->launch->device->memory->spare, fault->address, 1))
      return judge_in_device_memory(trial);
    if (lt_globals_judge(trial)) return true;
  }
  if (!lt_unmapped_is_hosts(trial)) return judge_crash(trial);
  return lt_unmapped_judge(trial);
}

bool lt_check_judge(void *device, const lt_fault *fault, lt_verdict *verdict) {
  lt_check_launch blank = {.device = device};
  lt_trial trial = {lt_check_launching ? lt_check_launching : &blank, fault, verdict};
  verdict->action = LT_VERDICT_STOP;
  lt_check_lock();
  // Other launches wait for the lock meanwhile.
  trial.launch->device->credit -= LT_MAX(trial.launch->device->running, 1);
  bool goes_on = judge(&trial);
  if (!goes_on) lt_findings_flush();
  lt_check_unlock();
  lt_btree_clear(&blank.reported);
  LT_VECTOR_FREE(blank.touched);
  return goes_on;
}
