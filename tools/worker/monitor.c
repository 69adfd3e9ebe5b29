#include "monitor.h"

#include "base/thread.h"
#include "host/host.h"
#include "last_words.h"
#include "layout.h"
#include "libraries.h"
#include "shared.h"
#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { POLL_MS = 50 }; // before Linux 5.3, which has no descriptors for processes

// A pipe of the program's must end when the program closes it.
static void close_from(int first) {
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  for (long last = LT_MIN(sysconf(_SC_OPEN_MAX), 65536); first < last; first++) close(first);
}

static void prepend(const char *variable, const char *value, int length) {
  const char *before = getenv(variable);
  char *joined;
  if (asprintf(&joined, "%.*s%s%s", length, value, before && *before ? ":" : "",
               before ? before : "") < 0 ||
      setenv(variable, joined, 1) != 0)
    lt_worker_give_up("cannot set its environment");
  free(joined);
}

// The CPU back end needs the program's own libomp from the start.
static void preload(const char *libomp) {
  char alias[32];
  unsetenv("LD_PRELOAD");
  if (strpbrk(libomp, " :")) {
    snprintf(alias, sizeof alias, "/proc/self/fd/%d", open(libomp, O_RDONLY));
    libomp = alias;
  }
  if (*libomp) prepend("LD_PRELOAD", libomp, (int)strlen(libomp));
}

static _Noreturn void become_worker(char *program, const char *libomp, pid_t monitor) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != monitor) _exit(EXIT_FAILURE);
  // The thread that started this may have been bound to one core.
  if (CPU_COUNT(&lt_shared->processors))
    sched_setaffinity(0, sizeof lt_shared->processors, &lt_shared->processors);
  preload(libomp);
  const char *name = strrchr(program, '/');
  if (name) prepend("LD_LIBRARY_PATH", program, (int)(name - program));
#ifdef LIGHTER_ADDRESS_SANITIZER
  static const char after_libomp[] = "verify_asan_link_order=0";
  prepend("ASAN_OPTIONS", after_libomp, sizeof after_libomp - 1);
#endif
  if (!lt_libraries_subdue()) lt_worker_give_up("cannot set its environment");
  lt_layout_execute(program);
}

// A signal still reaches a host that has ended and is not yet reaped, and its parent may be
// waiting for the worker to close their pipe first.
static bool has_host_ended(void) {
  lt_thread_facts first = lt_thread_examine(lt_shared->host, 0);
  return (first.has_ended && !first.others) || (kill(lt_shared->host, 0) != 0 && errno == ESRCH);
}

// False if the host ends first.
static bool wait_for(pid_t worker, int host, int *outcome) {
  struct pollfd ends[] = {{host, POLLIN, 0}, {(int)syscall(SYS_pidfd_open, worker, 0), POLLIN, 0}};
  while (waitpid(worker, outcome, WNOHANG) != worker) {
    if (host >= 0 ? ends[0].revents != 0 : has_host_ended()) return false;
    if (poll(ends, LT_COUNT_OF(ends), host < 0 || ends[1].fd < 0 ? POLL_MS : -1) >= 0) continue;
    nanosleep(&(struct timespec){.tv_nsec = POLL_MS * 1000000L}, NULL);
    host = -1;
  }
  return true;
}

static _Noreturn void monitor(char *program, const char *libomp, int started) {
  pid_t self = getpid();
  pthread_mutex_lock(&lt_shared->monitor_lives);
  pid_t worker = fork();
  if (worker < 0) lt_worker_give_up("cannot be started");
  if (worker == 0) become_worker(program, libomp, self);
  lt_shared->has_monitor = true;
  close(started);
  close_from(0);
  int outcome = 0;
  if (!wait_for(worker, (int)syscall(SYS_pidfd_open, lt_shared->host, 0), &outcome)) {
    kill(worker, SIGKILL);
    waitpid(worker, &outcome, 0);
  }
  lt_host.clean_up_after(worker);
  lt_shared->outcome = outcome;
  lt_shared->state =
      lt_shared->is_in_exit && WIFEXITED(outcome) ? LT_WORKER_CALLED_EXIT : LT_WORKER_ENDED;
  for (unsigned i = 0; i < lt_shared->new_channel.count && i < lt_shared->channel_count; i++)
    lt_eventcount_interrupt(&lt_shared->channels[i].reply.posted);
  _exit(EXIT_SUCCESS);
}

int lt_monitor_start(char *program, const char *libomp) {
  int started[2];
  char nothing;
  close_from(LT_FIRST_SHARED_DESCRIPTOR + LT_SHARED_FILES);
  lt_shared_map_header();
  signal(SIGCHLD, SIG_DFL);
  signal(SIGTSTP, SIG_IGN); // the monitor must see the end of a host that was suspended
  lt_signals_ignore();
  pid_t child = pipe2(started, O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) lt_worker_give_up("cannot be started");
  if (child == 0) monitor(program, libomp, started[1]);
  close(started[1]);
  if (read(started[0], &nothing, 1) == 0) return EXIT_SUCCESS;
  kill(child, SIGKILL);
  lt_worker_give_up("cannot be started");
}
