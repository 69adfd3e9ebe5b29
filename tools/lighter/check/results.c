#include "results.h"

#include <signal.h>
#include <sys/wait.h>

// A program may name the host on purpose, as it may do what a warning describes.
bool lt_results_counts_region(const lt_results *results, const lt_unchecked_region *region) {
  return results->is_strict || region->cause != LT_UNCHECKED_HOST_NAMED;
}

lt_checked lt_results_checked(const lt_results *results) {
  const lt_findings *findings = &results->findings;
  if (!findings->coverage.kernel_ran && !findings->list.count && !results->suppressed)
    return LT_CHECKED_NOTHING;
  LT_FOR_EACH(const lt_unchecked_region, region, findings->coverage.regions)
    if (lt_results_counts_region(results, region)) return LT_CHECKED_PART;
  return results->has_lost_records ? LT_CHECKED_PART : LT_CHECKED_ALL;
}

bool lt_results_has_finished(const lt_results *results) {
  return WIFEXITED(results->ending.outcome) && !results->findings.coverage.unfinished;
}

bool lt_results_was_ended_for_child(const lt_results *results) {
  return results->findings.coverage.has_refused_child &&
         results->ending.outcome == W_EXITCODE(0, SIGKILL);
}

static const char *verb_for(int signal_number) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
  for (size_t i = 0; i < LT_COUNT_OF(faults); i++)
    if (signal_number == faults[i]) return "crashed, killed";
  return "was killed";
}

lt_label lt_results_describe_ending(const lt_results *results) {
  lt_label label = {"a process crashed, was killed or ended without its exit handlers"};
  int outcome = results->ending.outcome;
  if (lt_results_was_ended_for_child(results))
    return (lt_label){"the program was ended, lest it wait for its forked child"};
  if (WIFSIGNALED(outcome))
    snprintf(label.text, sizeof label.text, "the program %s by signal %d (%s)",
             verb_for(WTERMSIG(outcome)), WTERMSIG(outcome), strsignal(WTERMSIG(outcome)));
  return label;
}
