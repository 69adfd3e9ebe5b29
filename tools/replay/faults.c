#include "faults.h"

#include "../worker/device.h"
#include "../worker/host_code.h"
#include "../worker/interrupted.h"
#include "base/flush.h"
#include "base/log.h"
#include "base/pages.h"

#include <signal.h>
#include <unistd.h>

_Atomic(lt_backend_device *) lt_served_cpu;

static lt_label kernel;
static bool has_failed_before;
static void (*then)(void);

static bool mend(uintptr_t address, mcontext_t *thread) {
  if (address != lt_interrupted_instruction(thread)) return lt_host_code_provide_table(address);
  uintptr_t function = lt_host_code_function(address);
  if (function) lt_interrupted_jump(thread, function);
  return function != 0;
}

static void on_signal(int number, siginfo_t *signal, void *context) {
  static atomic_bool is_ending;
  char text[1024];
  uintptr_t address = (uintptr_t)signal->si_addr;
  if (number == SIGSEGV && mend(address, &((ucontext_t *)context)->uc_mcontext)) return;
  if (atomic_exchange(&is_ending, true))
    for (;;) pause();
  if (number == SIGSEGV && !has_failed_before)
    snprintf(text, sizeof text,
             "%s: it uses memory at %#" PRIxPTR " that is not in the recording: the host's, "
             "unmapped; that of a kernel's malloc; or a block that no pointer points into, which "
             "'lighter record --all-data' saves",
             kernel.text, address);
  else
    snprintf(text, sizeof text, "%s: it crashed with signal %d (%s)%s", kernel.text, number,
             strsignal(number),
             has_failed_before ? "; the recorded launch did not end either" : "");
  lt_flush_before_death();
  lt_log_error(NULL, text);
  then();
}

// It would end the replay of the later launches too, perhaps as a success.
static void on_exit_call(void) {
  char text[sizeof kernel + 32];
  snprintf(text, sizeof text, "%s: it called exit", kernel.text);
  lt_flush_before_death();
  lt_log_error(NULL, text);
  then();
}

void lt_faults_catch(const lt_stage *stage, void (*give_up)(void)) {
  static const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  stack_t stack = {.ss_sp = lt_pages_map(LT_MIB), .ss_size = LT_MIB};
  kernel = lt_launch_file_kernel(&stage->file);
  has_failed_before = !stage->file.is.launch->time_ns;
  then = give_up;
  lt_served_cpu = stage->device;
  atexit(on_exit_call);
  if (stack.ss_sp) sigaltstack(&stack, NULL);
  for (size_t i = 0; i < LT_COUNT_OF(numbers); i++) sigaction(numbers[i], &action, NULL);
}
