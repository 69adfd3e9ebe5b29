#include "backend/remote/fault_text.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

void lt_fault_explain(const lt_fault *fault, bool was_judged, char text[LT_FAULT_TEXT_SIZE]) {
  const char *advice = was_judged ? "" : "; 'lighter check' finds the line and the variable";
  const char *verb = fault->writes ? "wrote to" : "read";
  if (fault->returns)
    snprintf(text, LT_FAULT_TEXT_SIZE, "a kernel overwrote a return address on its stack");
  else if (fault->signal != SIGSEGV)
    snprintf(text, LT_FAULT_TEXT_SIZE, "a kernel crashed: %s", strsignal(fault->signal));
  else if (!fault->has_address)
    snprintf(text, LT_FAULT_TEXT_SIZE, "a kernel used a wild pointer%s", advice);
  else
    snprintf(text, LT_FAULT_TEXT_SIZE, "a kernel %s %#" PRIxPTR ", which is not device memory%s",
             fault->executes ? "called" : verb, fault->address, advice);
}

const char *lt_fault_guess_cause(int signal) {
  if (signal == SIGKILL) return " (is the machine out of memory?)";
  return signal == SIGSEGV ? " (does a kernel need a larger OMP_STACKSIZE?)" : "";
}
