#include "calls.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LINE_SIZE = 8192, MOST_KINDS = 32, OVERLAP_SECONDS = 10 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;
static _Thread_local const char *current_call = "";

static int trace_file = -1;
static struct {
  char name[64];
  long first, seen;
  bool stays;
} failing;
static long kernels_to_overlap, kernels_queued;
static struct {
  const char *kind;
  long live;
} counts[MOST_KINDS];

__attribute__((constructor)) static void read_settings(void) {
  const char *trace = getenv("STAND_IN_TRACE"), *fail = getenv("STAND_IN_FAIL");
  const char *overlap = getenv("STAND_IN_OVERLAP"), *colon = fail ? strchr(fail, ':') : NULL;
  if (trace) trace_file = open(trace, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (overlap) kernels_to_overlap = strtol(overlap, NULL, 10);
  if (!colon) return;
  char *end;
  snprintf(failing.name, sizeof failing.name, "%.*s", (int)(colon - fail), fail);
  failing.first = strtol(colon + 1, &end, 10);
  failing.stays = *end == '+';
}

void core_lock(void) {
  if (depth++ == 0) pthread_mutex_lock(&mutex);
}

void core_unlock(void) {
  if (--depth == 0) pthread_mutex_unlock(&mutex);
}

void core_pause(void) {
  pthread_mutex_unlock(&mutex);
  usleep(100);
  pthread_mutex_lock(&mutex);
}

void *core_find_symbol(const char *name) {
  pthread_mutex_unlock(&mutex);
  void *symbol = dlsym(RTLD_DEFAULT, name);
  pthread_mutex_lock(&mutex);
  return symbol;
}

bool core_enter(const char *name) {
  core_lock();
  current_call = name;
  bool fails = strcmp(name, failing.name) == 0 &&
               (++failing.seen == failing.first || (failing.stays && failing.seen > failing.first));
  core_trace("call", "\"name\":\"%s\"%s", name, fails ? ",\"failed\":true" : "");
  if (fails) kernels_to_overlap = 0; // the others may never come
  return !fails;
}

void core_leave(const bool *entered) {
  (void)entered;
  core_unlock();
}

void core_trace(const char *event, const char *format, ...) {
  if (trace_file < 0) return;
  char members[LINE_SIZE], line[LINE_SIZE + 64];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(members, sizeof members, format, arguments);
  va_end(arguments);
  // Unbuffered, because a process may end in _exit or a signal.
  int length = snprintf(line, sizeof line, "{\"event\":\"%s\",%s}\n", event, members);
  if (write(trace_file, line, (size_t)length) != length) abort();
}

void core_reject(const char *format, ...) {
  char reason[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  core_trace("rejected", "\"call\":\"%s\",\"reason\":\"%s\"", current_call, reason);
  fprintf(stderr, "stand-in: %s: %s\n", current_call, reason);
}

void core_count(const char *kind, int change) {
  int i = 0;
  while (counts[i].kind && strcmp(counts[i].kind, kind) != 0)
    if (++i == MOST_KINDS) abort();
  counts[i].kind = kind;
  counts[i].live += change;
}

// Destructors run after the handlers of atexit, where runtimes clean up.
__attribute__((destructor)) static void report_leaks(void) {
  for (int i = 0; i < MOST_KINDS; i++)
    if (counts[i].live)
      core_trace("leak", "\"kind\":\"%s\",\"count\":%ld", counts[i].kind, counts[i].live);
}

void core_kernel_queued(void) { kernels_queued++; }

void core_await_overlap(void) {
  time_t deadline = time(NULL) + OVERLAP_SECONDS;
  while (kernels_queued < kernels_to_overlap && time(NULL) < deadline) core_pause();
  if (kernels_to_overlap) core_trace("overlap", "\"kernels\":%ld", kernels_queued);
  kernels_to_overlap = 0;
}
