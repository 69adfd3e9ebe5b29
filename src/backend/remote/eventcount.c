#include "backend/remote/shared_file.h"
#include "base/backoff.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void lt_eventcount_interrupt(lt_eventcount *events) {
  if (events->has_sleeper) syscall(SYS_futex, &events->count, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void lt_eventcount_advance(lt_eventcount *events) {
  events->count++;
  lt_eventcount_interrupt(events);
}

static bool has_advanced(lt_eventcount *events, unsigned *seen) {
  if (events->count == *seen) return false;
  ++*seen;
  return true;
}

bool lt_eventcount_await(lt_eventcount *events, unsigned *seen, int patience_ms) {
  for (lt_backoff backoff = {0}; !lt_backoff_would_sleep(&backoff); lt_backoff_wait(&backoff))
    if (has_advanced(events, seen)) return true;
  struct timespec patience = {.tv_nsec = patience_ms * 1000000L};
  int saved_errno = errno;
  events->has_sleeper = true;
  do syscall(SYS_futex, &events->count, FUTEX_WAIT, *seen, patience_ms ? &patience : NULL, NULL, 0);
  while (!patience_ms && events->count == *seen);
  events->has_sleeper = false;
  errno = saved_errno;
  return has_advanced(events, seen);
}
