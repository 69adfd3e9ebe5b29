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

// The last in the list counts.
size_t lt_thread_tls_reserve(void) {
  static const char name[] = LT_STATIC_TLS_TUNABLE "=";
  size_t reserve = 0;
  for (const char *at = getenv("GLIBC_TUNABLES"); at && (at = strstr(at, name));) {
    at += strlen(name);
    reserve = strtoull(at, NULL, 0);
  }
  return reserve;
}

lt_thread_facts lt_thread_examine(pid_t process, pid_t thread) {
  enum { STATE_FIELD = 3, THREADS_FIELD = 20 };
  char text[1024] = "", folder[16] = "self", path[64];
  if (process) snprintf(folder, sizeof folder, "%d", (int)process);
  snprintf(path, sizeof path, thread ? "/proc/%s/task/%d/stat" : "/proc/%s/stat", folder,
           (int)thread);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return (lt_thread_facts){0};
  const char *name = read(descriptor, text, sizeof text - 1) > 0 ? strchr(text, '(') : NULL;
  close(descriptor);
  const char *name_end = name ? strrchr(name, ')') : NULL;
  const char *field = name_end ? name_end + 1 : NULL;
  for (int number = STATE_FIELD; field && number < THREADS_FIELD; number++)
    field = strchr(field + 1, ' ');
  if (!field) return (lt_thread_facts){0};
  lt_thread_facts facts = {"", name_end[2] == 'Z', (int)strtol(field, NULL, 10) - 1,
                           (pid_t)strtol(name_end + 3, NULL, 10)};
  snprintf(facts.name, sizeof facts.name, "%.*s", (int)(name_end - name - 1), name + 1);
  return facts;
}
