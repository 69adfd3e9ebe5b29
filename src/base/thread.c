#include "base/thread.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int lt_thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                    void *argument) {
  sigset_t blocked, before;
  sigfillset(&blocked);
  // A fault is for the thread that caused it.
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  int error = pthread_create(thread, attributes, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return error;
}

static lt_thread_census read_census(const char *path) {
  enum { STATE_FIELD = 3, THREADS_FIELD = 20 };
  char text[1024] = "";
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return (lt_thread_census){0};
  const char *state = read(descriptor, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
  close(descriptor);
  const char *field = state ? state + 1 : NULL;
  for (int number = STATE_FIELD; field && number < THREADS_FIELD; number++)
    field = strchr(field + 1, ' ');
  if (!field) return (lt_thread_census){0};
  return (lt_thread_census){state[2] == 'Z', (int)strtol(field, NULL, 10) - 1};
}

lt_thread_census lt_thread_count(void) { return read_census("/proc/self/stat"); }

lt_thread_census lt_thread_count_of(pid_t process) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
  return read_census(path);
}
