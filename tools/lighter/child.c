#include "child.h"

#include "base/clock.h"
#include "base/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

typedef struct {
  sigset_t mask;
  struct sigaction on_child;
  pid_t parent;
} inheritance;

static _Noreturn void become(char **command, const inheritance *inherited, int error_pipe) {
  // SIGKILL cannot be passed on, but it can follow from this.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != inherited->parent) _exit(CANNOT_EXECUTE);
  sigaction(SIGCHLD, &inherited->on_child, NULL);
  sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
  execvp(command[0], command);
  int error = errno;
  _exit(write(error_pipe, &error, sizeof error) < 0 || error != ENOENT ? CANNOT_EXECUTE
                                                                       : NOT_FOUND);
}

static void act_by_default(int signal_number) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal_number);
  raise(signal_number);
  sigprocmask(SIG_UNBLOCK, &only, NULL);
  sigprocmask(SIG_BLOCK, &only, NULL);
}

static void pass_on(const siginfo_t *received, pid_t child) {
  int number = received->si_signo;
  // The terminal signals the whole foreground group, so the child has that one already; but a
  // hang-up goes to the session's leader alone.
  bool from_terminal = received->si_code == SI_KERNEL && number != SIGALRM &&
                       (number != SIGHUP || getsid(0) != getpid());
  bool from_child = received->si_code <= 0 && received->si_pid == child;
  if (!from_terminal && !from_child) {
    if (received->si_code == SI_QUEUE) sigqueue(child, number, received->si_value);
    else kill(child, number);
  }
  // A shell waits for this process to stop before it shows its prompt again.
  if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) act_by_default(number);
}

// Reaps what has ended, up to `child`. One signal may stand for several ends.
static bool has_ended(pid_t child, int *outcome) {
  pid_t ended;
  while ((ended = waitpid(-1, outcome, WNOHANG)) > 0)
    if (ended == child) return true;
  return false;
}

static int supervise(pid_t child, const sigset_t *all) {
  for (;;) {
    siginfo_t received;
    int outcome;
    if (sigwaitinfo(all, &received) < 0) continue;
    if (received.si_signo != SIGCHLD) pass_on(&received, child);
    else if (has_ended(child, &outcome)) return outcome;
  }
}

// Workers end as soon as their program has. A daemon that it started may go on for ever.
static void reap_orphans(void) {
  enum { PATIENCE_NANOSECONDS = 200 * 1000 * 1000 };
  sigset_t ends;
  sigemptyset(&ends);
  sigaddset(&ends, SIGCHLD);
  for (long deadline = (long)lt_now_ns() + PATIENCE_NANOSECONDS;;) {
    pid_t ended = waitpid(-1, NULL, WNOHANG);
    long left = deadline - (long)lt_now_ns();
    if (ended < 0 || (ended == 0 && left <= 0)) return;
    if (ended == 0) sigtimedwait(&ends, NULL, &(struct timespec){.tv_nsec = left});
  }
}

lt_status lt_child_run(char **command, int *outcome) {
  inheritance inherited = {.parent = getpid()};
  sigset_t all;
  int error_pipe[2], error = 0;
  *outcome = W_EXITCODE(CANNOT_EXECUTE, 0);
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &inherited.mask);
  // If it were ignored, the child's status would be thrown away.
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
  // Workers are orphans, so that the program's wait never sees them. In a container, nothing else
  // may be there to reap them.
  bool has_workers = lt_setting_value(LT_SETTING_ISOLATED);
  if (has_workers) prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t child = pipe2(error_pipe, O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) return lt_fail("cannot start '%s': %s", command[0], strerror(errno));
  if (child == 0) become(command, &inherited, error_pipe[1]);
  close(error_pipe[1]);
  bool failed = read(error_pipe[0], &error, sizeof error) > 0;
  close(error_pipe[0]);
  // Whoever is at the other end of a pipe must see it close when the program closes it.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  *outcome = supervise(child, &all);
  if (has_workers) reap_orphans();
  if (!failed) return LT_OK;
  bool is_here = error == ENOENT && !strchr(command[0], '/') && access(command[0], X_OK) == 0;
  return lt_fail("cannot run '%s': %s%s", command[0], strerror(error),
                 is_here ? "; for a program in this folder, put ./ before its name" : "");
}

void lt_child_allow_interrupts(void) {
  static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
  sigset_t interrupts;
  sigemptyset(&interrupts);
  for (size_t i = 0; i < LT_COUNT_OF(numbers); i++) sigaddset(&interrupts, numbers[i]);
  while (sigtimedwait(&interrupts, NULL, &(struct timespec){0}) > 0) continue;
  sigprocmask(SIG_UNBLOCK, &interrupts, NULL);
}

void lt_child_end_alike(int outcome) {
  if (WIFEXITED(outcome)) exit(WEXITSTATUS(outcome));
  // A core file of this process would overwrite the program's.
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  prctl(PR_SET_DUMPABLE, 0);
  signal(WTERMSIG(outcome), SIG_DFL);
  act_by_default(WTERMSIG(outcome));
  exit(128 + WTERMSIG(outcome));
}

bool lt_child_find_program(const char *word, char path[PATH_MAX]) {
  const char *folders = strchr(word, '/') ? NULL : lt_environment("PATH");
  for (; folders && *folders; folders += strspn(folders, ":")) {
    int length = (int)strcspn(folders, ":");
    if (snprintf(path, PATH_MAX, "%.*s/%s", length, folders, word) < PATH_MAX &&
        access(path, X_OK) == 0)
      return true;
    folders += length;
  }
  return snprintf(path, PATH_MAX, "%s", word) < PATH_MAX && access(path, X_OK) == 0;
}
