#include "check/judge.h"

#include "base/clock.h"
#include "check/bounds.h"
#include "check/contents.h"
#include "check/crash.h"
#include "check/globals.h"
#include "check/overruns.h"
#include "check/unmapped.h"

// These return false if the kernel cannot go on.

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
  if (!fault->has_address || fault->returns) return lt_crash_judge(trial);
  if (!fault->executes) {
    if (lt_range_holds(trial->launch->device->memory->spare, fault->address, 1))
      return judge_in_device_memory(trial);
    bool overruns = lt_overruns_report(trial);
    if (lt_trial_awaits_trace(trial) || lt_globals_judge(trial)) return true;
    if (overruns) return false;
  }
  if (!lt_unmapped_is_hosts(trial)) return lt_crash_judge(trial);
  return lt_unmapped_judge(trial);
}

// Faults come in bursts, within which the kernel does little else.
static void time_fault(lt_checked_device *device) {
  enum { LONGEST_NS = 150000, WEIGHT = 64 };
  uint64_t now = lt_now_ns(), since = now - device->last_fault_at_ns;
  if (since < LONGEST_NS) device->fault_ns = (device->fault_ns * (WEIGHT - 1) + since) / WEIGHT;
  device->last_fault_at_ns = now;
}

bool lt_check_judge(void *device, const lt_fault *fault, lt_verdict *verdict) {
  lt_check_launch blank = {.device = device};
  lt_trial trial = {lt_check_launching ? lt_check_launching : &blank, fault, verdict};
  verdict->action = LT_VERDICT_STOP;
  lt_check_lock();
  time_fault(device);
  // Other launches wait for the lock meanwhile.
  trial.launch->device->credit -= LT_MAX(trial.launch->device->running, 1);
  bool goes_on = judge(&trial);
  if (!goes_on) lt_findings_flush();
  lt_check_unlock();
  lt_btree_clear(&blank.reported);
  LT_VECTOR_FREE(blank.touched);
  return goes_on;
}
