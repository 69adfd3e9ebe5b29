// The checker's handlers must stay first and must never be blocked, or a closed page would crash a
// program that is right. The program's own actions for these signals are only kept for it.
#include "preloaded.h"

#include <errno.h>

typedef struct {
  lt_signal_handler *_Atomic handler; // null until the checker has started
  struct sigaction programs;
} caught;

static caught faults, traps;

static caught *caught_for(int number) {
  return number == SIGSEGV ? &faults : number == SIGTRAP ? &traps : NULL;
}

static int set_action(int number, const struct sigaction *action, struct sigaction *before) {
  NEXT(sigaction);
  return next(number, action, before);
}

static void leave_unblocked(sigset_t *signals) {
  sigdelset(signals, SIGSEGV);
  sigdelset(signals, SIGTRAP);
}

// Only a program that has a stack for signals can be told of an overflow of its own.
static void install(int number, const caught *own) {
  struct sigaction action = {.sa_sigaction = own->handler,
                             .sa_flags =
                                 SA_SIGINFO | SA_RESTART | (own->programs.sa_flags & SA_ONSTACK)};
  sigfillset(&action.sa_mask);
  set_action(number, &action, NULL);
}

struct sigaction *lt_preloaded_catch(int number, lt_signal_handler *handler) {
  caught *own = caught_for(number);
  if (!handler) {
    own->handler = NULL;
    set_action(number, &own->programs, NULL);
    return &own->programs;
  }
  set_action(number, NULL, &own->programs);
  own->handler = handler;
  install(number, own);
  return &own->programs;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
  caught *own = caught_for(number);
  struct sigaction wanted = action ? *action : (struct sigaction){0};
  leave_unblocked(&wanted.sa_mask);
  if (!own || !own->handler) return set_action(number, action ? &wanted : NULL, before);
  if (before) *before = own->programs;
  if (!action) return 0;
  own->programs = wanted;
  install(number, own);
  return 0;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
  struct sigaction before;
  return sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &before)
             ? SIG_ERR
             : before.sa_handler;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
  NEXT(signal);
  return caught_for(number) ? set_handler(number, handler, SA_RESTART) : next(number, handler);
}

ONLY_AS_GLIBC(signal, "2.2.5")

// What `signal` stands for in strict ISO C.
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
  return set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

EXPORT int pthread_sigmask(int how, const sigset_t *signals, sigset_t *before) {
  NEXT(pthread_sigmask);
  sigset_t wanted;
  if (!signals || how == SIG_UNBLOCK) return next(how, signals, before);
  wanted = *signals;
  leave_unblocked(&wanted);
  return next(how, &wanted, before);
}

EXPORT int sigprocmask(int how, const sigset_t *signals, sigset_t *before) {
  int error = pthread_sigmask(how, signals, before);
  if (error) errno = error;
  return error ? -1 : 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
