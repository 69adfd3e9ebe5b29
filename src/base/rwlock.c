#include "base/rwlock.h"

#include "base/backoff.h"

void lt_rwlock_wait_for_writer(lt_rwlock *lock) {
  // Readers that queued on the mutex at once would keep each other out long after the writer.
  for (lt_backoff backoff = {0}; !lt_backoff_would_sleep(&backoff);) {
    lt_readers_leave(&lock->readers);
    do lt_backoff_wait(&backoff);
    while (lock->writer.state != LT_MUTEX_FREE && !lt_backoff_would_sleep(&backoff));
    lt_readers_enter(&lock->readers);
    if (lock->writer.state == LT_MUTEX_FREE) return;
  }
  lt_readers_leave(&lock->readers);
  lt_mutex_lock(&lock->writer);
  lt_readers_enter(&lock->readers);
  lt_mutex_unlock(&lock->writer);
}

void lt_rwlock_wait_for_readers(lt_rwlock *lock) {
  for (lt_backoff backoff = {0}; lt_readers_count(&lock->readers) != 0;) lt_backoff_wait(&backoff);
}
