#include "check/crash.h"

#include <signal.h>
#include <sys/wait.h>

#define LOCAL_ARRAY "look for an index past the end of a local array"

static void explain(lt_finding *finding, const lt_trial *trial) {
  const lt_fault *fault = trial->fault;
  if (fault->returns || fault->is_cut_short) {
    lt_finding_say(finding, "the kernel has smashed its stack, and %s",
                   fault->returns ? "a function returns to no code" : "crashes");
    lt_finding_advise(finding, LOCAL_ARRAY);
  } else if (fault->signal != SIGSEGV) {
    lt_finding_say(finding, "the kernel crashes: %s", strsignal(fault->signal));
    // That is what a wild frame pointer gives.
    if (fault->signal == SIGBUS) lt_finding_advise(finding, LOCAL_ARRAY " on its stack");
  } else if (fault->has_address) {
    lt_finding_say(finding, "the kernel %s %p, where it has no such memory",
                   fault->executes ? "calls" : lt_trial_verb(trial), (void *)fault->address);
    lt_finding_advise(finding, "look for a wrong index, a constant that is written, or a stack "
                               "that needs a larger OMP_STACKSIZE");
  } else {
    lt_finding_say(finding, "the kernel uses a wild or misaligned pointer");
    lt_finding_advise(finding, "if the pointer is in mapped data, copy it in with 'to', and map "
                               "what it points to");
  }
}

bool lt_crash_judge(const lt_trial *trial) {
  if (!lt_trial_reports(trial, LT_FINDING_KERNEL_CRASH, 0, NULL))
    return lt_trial_awaits_trace(trial);
  lt_finding finding =
      lt_finding_in_kernel(LT_FINDING_KERNEL_CRASH, NULL, trial->launch, trial->fault);
  explain(&finding, trial);
  // Every thread of a team may be about to do the same.
  finding.mistake = lt_mistake(finding.kind, trial->launch->serial, trial->launch->device);
  lt_finding_report(&finding);
  return false;
}

static bool is_fault(int number) {
  return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
         number == SIGABRT || number == SIGTRAP;
}

bool lt_crash_check_worker(lt_checked_device *device, const lt_check_launch *launch) {
  const lt_shared_header *header = device->memory->header;
  if (header->state != LT_WORKER_ENDED || !WIFSIGNALED(header->outcome)) return true;
  int number = WTERMSIG(header->outcome);
  if (device->remote->fatal_fault || device->has_reported_crash || !is_fault(number)) return false;
  device->has_reported_crash = true;
  lt_finding finding = {.kind = LT_FINDING_KERNEL_CRASH,
                        .place = lt_place_of(&device->last_construct)};
  if (launch) finding = lt_finding_in_kernel(LT_FINDING_KERNEL_CRASH, NULL, launch, NULL);
  lt_finding_say(&finding, "device %d crashes %s this kernel, too badly to tell where: %s",
                 device->remote->place.number, launch ? "in" : "after", strsignal(number));
  lt_finding_advise(&finding, LOCAL_ARRAY ", which can smash the whole stack");
  lt_finding_report(&finding);
  return false;
}
