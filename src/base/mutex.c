#include "base/mutex.h"

#include "base/backoff.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void lt_mutex_wait(lt_mutex *mutex) {
  for (lt_backoff backoff = {0}; !lt_backoff_would_sleep(&backoff); lt_backoff_wait(&backoff)) {
    unsigned expected = LT_MUTEX_FREE;
    if (atomic_load_explicit(&mutex->state, memory_order_relaxed) == LT_MUTEX_FREE &&
        atomic_compare_exchange_strong(&mutex->state, &expected, LT_MUTEX_HELD))
      return;
  }
  int saved_errno = errno;
  while (atomic_exchange(&mutex->state, LT_MUTEX_AWAITED) != LT_MUTEX_FREE)
    syscall(SYS_futex, &mutex->state, FUTEX_WAIT_PRIVATE, LT_MUTEX_AWAITED, NULL, NULL, 0);
  errno = saved_errno;
}

void lt_mutex_wake(lt_mutex *mutex) {
  syscall(SYS_futex, &mutex->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}
