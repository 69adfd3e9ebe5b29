#include "signals.h"

#include "base/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void (*pass_on)(int number);
static char status_of_host[32];

static void set_all(const struct sigaction *action) {
  static const int numbers[] = {SIGHUP,  SIGINT,    SIGQUIT, SIGUSR1,   SIGUSR2,
                                SIGPIPE, SIGALRM,   SIGTERM, SIGSTKFLT, SIGXCPU,
                                SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO,     SIGPWR};
  sigset_t none;
  for (size_t i = 0; i < LT_COUNT_OF(numbers); i++) sigaction(numbers[i], action, NULL);
  for (int number = SIGRTMIN; number <= SIGRTMAX; number++) sigaction(number, action, NULL);
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

void lt_signals_ignore(void) { set_all(&(struct sigaction){.sa_handler = SIG_IGN}); }

static bool is_own_doing(const siginfo_t *signal) {
  int number = signal->si_signo;
  if (signal->si_code == SI_KERNEL)
    return number != SIGHUP && number != SIGINT && number != SIGQUIT;
  return signal->si_code == SI_TIMER || (signal->si_code <= 0 && signal->si_pid == getpid());
}

static void on_signal(int number, siginfo_t *signal, void *context) {
  (void)context;
  int saved_errno = errno;
  if (is_own_doing(signal)) pass_on(number);
  errno = saved_errno;
}

void lt_signals_divert(void (*given)(int number)) {
  pass_on = given;
  set_all(&(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART});
}

void lt_signals_act_by_default(int number) {
  struct sigaction before;
  sigset_t only;
  sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, NULL);
  raise(number);
  sigaction(number, &before, NULL);
}

static bool is_in_mask(const char *status, const char *field, int number) {
  const char *mask = strstr(status, field);
  return mask && strtoull(mask + strlen(field), NULL, 16) >> (number - 1) & 1;
}

static void on_suspension(int number) {
  char status[4096] = "";
  int saved_errno = errno, file = open(status_of_host, O_RDONLY | O_CLOEXEC);
  bool is_known = file >= 0 && read(file, status, sizeof status - 1) > 0;
  if (file >= 0) close(file);
  if (is_known && !is_in_mask(status, "\nSigCgt:", number) &&
      !is_in_mask(status, "\nSigIgn:", number) && !is_in_mask(status, "\nSigBlk:", number))
    lt_signals_act_by_default(number);
  errno = saved_errno;
}

void lt_signals_suspend_with(pid_t host) {
  snprintf(status_of_host, sizeof status_of_host, "/proc/%d/status", (int)host);
  sigaction(SIGTSTP, &(struct sigaction){.sa_handler = on_suspension, .sa_flags = SA_RESTART},
            NULL);
}
