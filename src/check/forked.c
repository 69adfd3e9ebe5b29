#include "check/forked.h"

#include "base/thread.h"
#include "check/finding.h"

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { GRACE_SECONDS = 3, LOOKS_PER_SECOND = 100 };

// A daemon's parent is long gone, and its number may be another's.
static bool is_ancestor(pid_t process) {
  pid_t parent = getppid();
  while (parent > 1 && parent != process) parent = lt_thread_examine(parent, 0).parent;
  return parent == process;
}

// It keeps no descriptor, since a parent may learn of its child's end from a pipe.
static _Noreturn void watch(pid_t process) {
  if (syscall(SYS_close_range, 0, ~0U, 0) != 0)
    for (int descriptor = 0; descriptor < FD_SETSIZE; descriptor++) close(descriptor);
  for (int look = 0; look < GRACE_SECONDS * LOOKS_PER_SECOND; look++) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000000 / LOOKS_PER_SECOND}, NULL);
    if (kill(process, 0) != 0) _exit(EXIT_SUCCESS);
  }
  kill(process, SIGKILL);
  _exit(EXIT_SUCCESS);
}

lt_status lt_forked_refuse(const lt_checked_device *device, const lt_batch *batch) {
  static _Atomic pid_t refused; // a child's own children start with its value
  if (atomic_exchange(&refused, getpid()) != getpid()) {
    bool launches = batch && batch->ops.at[batch->ops.count - 1].kind == LT_OP_LAUNCH;
    lt_findings_note_unchecked(LT_UNCHECKED_FORKED, launches ? batch->launch->site : NULL);
    // Not fork, whose handlers would wait for locks that this thread may hold.
    if (is_ancestor(device->opener) && syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
      watch(device->opener);
  }
  return lt_fail("the child of a fork cannot be checked on device %d, which its parent has used; "
                 "the parent has %d seconds to end",
                 device->remote->place.number, GRACE_SECONDS);
}
