// `wait` passes over a child that sends no signal at its end, but `exec` makes any child an
// ordinary one. So a go-between, which never calls that, is the program's parent. Both borrow the
// memory of the thread, which stands still meanwhile.
#include "jit/process.h"

#include "backend/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The same as `clone`, which ThreadSanitizer would take for a fork.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

enum { STACK_SIZE = 1 << 16, MOST_CLOSED_SINGLY = 1024 };

typedef struct {
  char *const *command, *const *environment;
  const int *files;
  const cpu_set_t *processors;
  pid_t host;
  char *stacks;
} launch;

int lt_process_file(const char *name) {
  int made = memfd_create(name, MFD_CLOEXEC);
  if (made < 0 || made >= LT_PROCESS_FILES) return made;
  int moved = fcntl(made, F_DUPFD_CLOEXEC, LT_PROCESS_FILES);
  close(made);
  return moved;
}

// Signals stay blocked, as the host's handlers must not run here. The program can only be killed.
static UNSANITIZED int become_program(void *argument) {
  const launch *plan = argument;
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
  syscall(SYS_execve, plan->command[0], plan->command, plan->environment);
  return LT_PROCESS_UNSTARTED;
}

static UNSANITIZED int go_between(void *argument) {
  static const unsigned long default_action[4];
  const launch *plan = argument;
  int outcome = 0;
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
  if (syscall(SYS_getppid) != plan->host) return LT_PROCESS_UNSTARTED;
  syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
  // The thread may be bound to the core that runs the kernels.
  syscall(SYS_sched_setaffinity, 0, sizeof *plan->processors, plan->processors);
  for (int i = 0; i < LT_PROCESS_FILES; i++)
    if (syscall(SYS_dup3, plan->files[i], i, 0) < 0) return LT_PROCESS_UNSTARTED;
  if (syscall(SYS_close_range, LT_PROCESS_FILES, ~0U, 0) != 0)
    for (int i = LT_PROCESS_FILES; i < MOST_CLOSED_SINGLY; i++) syscall(SYS_close, i);
  int program = __clone(become_program, plan->stacks + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD,
                        argument);
  if (program < 0 || syscall(SYS_wait4, program, &outcome, 0, NULL) != program)
    return LT_PROCESS_UNSTARTED;
  return WIFSIGNALED(outcome) ? LT_PROCESS_SIGNALED + WTERMSIG(outcome) : WEXITSTATUS(outcome);
}

lt_status lt_process_run(char *const *command, char *const *environment,
                         const int files[LT_PROCESS_FILES], int *outcome) {
  const size_t size = 2 * (size_t)STACK_SIZE;
  char *stacks = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stacks == MAP_FAILED) return lt_out_of_memory();
  launch plan = {command, environment, files, lt_starting_processors(), getpid(), stacks};
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int ended = 0, child = __clone(go_between, stacks + size, CLONE_VM | CLONE_VFORK, &plan);
  // An emulator may know only the ordinary kind of child.
  if (child < 0 && errno == EINVAL)
    child = __clone(go_between, stacks + size, CLONE_VM | CLONE_VFORK | SIGCHLD, &plan);
  int error = child < 0 || waitpid(child, &ended, __WALL) < 0 ? errno : 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  munmap(stacks, size);
  if (error) return lt_fail("cannot run %s: %s", command[0], strerror(error));
  *outcome = WIFSIGNALED(ended) ? LT_PROCESS_SIGNALED + WTERMSIG(ended) : WEXITSTATUS(ended);
  return LT_OK;
}

lt_status lt_process_explain(int messages, int outcome) {
  char text[600];
  size_t length = (size_t)LT_MAX(pread(messages, text, sizeof text - 1, 0), 0);
  for (size_t i = 0; i < length; i++)
    if ((unsigned char)text[i] < ' ') text[i] = ' ';
  while (length && text[length - 1] == ' ') length--;
  text[length] = '\0';
  if (outcome > LT_PROCESS_SIGNALED)
    return lt_fail("the compiler crashed (%s)%s%s", strsignal(outcome - LT_PROCESS_SIGNALED),
                   length ? ": " : "", text);
  if (length) return lt_fail("%s", text);
  if (outcome == LT_PROCESS_UNSTARTED) return lt_fail("cannot start " LIGHTER_COMPILER_FILE);
  return lt_fail("the compiler ended with status %d", outcome);
}
