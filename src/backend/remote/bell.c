#include "backend/remote/shared_file.h"
#include "base/backoff.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void lt_bell_disturb(lt_bell *bell) {
  if (bell->has_sleeper) syscall(SYS_futex, &bell->rings, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void lt_bell_ring(lt_bell *bell) {
  bell->rings++;
  lt_bell_disturb(bell);
}

static bool has_rung(lt_bell *bell, unsigned *heard) {
  if (bell->rings == *heard) return false;
  ++*heard;
  return true;
}

bool lt_bell_wait(lt_bell *bell, unsigned *heard, int patience_ms) {
  for (lt_backoff backoff = {0}; !lt_backoff_would_sleep(&backoff); lt_backoff_wait(&backoff))
    if (has_rung(bell, heard)) return true;
  struct timespec patience = {.tv_nsec = patience_ms * 1000000L};
  int saved_errno = errno;
  bell->has_sleeper = true;
  do syscall(SYS_futex, &bell->rings, FUTEX_WAIT, *heard, patience_ms ? &patience : NULL, NULL, 0);
  while (!patience_ms && bell->rings == *heard);
  bell->has_sleeper = false;
  errno = saved_errno;
  return has_rung(bell, heard);
}
