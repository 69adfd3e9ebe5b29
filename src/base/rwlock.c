#include "base/rwlock.h"

#include "base/backoff.h"

void lt_mutex_init(pthread_mutex_t *mutex) {
  *mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

void lt_rwlock_init(lt_rwlock *lock) {
  atomic_store(&lock->writing, false);
  lt_mutex_init(&lock->writer);
  lt_readers_reset(&lock->readers, 0);
}

void lt_rwlock_read_behind_writer(lt_rwlock *lock) {
  lt_readers_leave(&lock->readers);
  pthread_mutex_lock(&lock->writer);
  lt_readers_enter(&lock->readers);
  pthread_mutex_unlock(&lock->writer);
}

void lt_write_lock(lt_rwlock *lock) {
  pthread_mutex_lock(&lock->writer);
  atomic_store(&lock->writing, true);
  for (lt_backoff backoff = {0}; lt_readers_count(&lock->readers) != 0;) lt_backoff_wait(&backoff);
}

void lt_write_unlock(lt_rwlock *lock) {
  atomic_store_explicit(&lock->writing, false, memory_order_release);
  pthread_mutex_unlock(&lock->writer);
}
