// A reader-writer lock whose readers write to no shared cache line. Not recursive.
#ifndef LIGHTER_BASE_RWLOCK_H
#define LIGHTER_BASE_RWLOCK_H

#include "base/mutex.h"
#include "base/readers.h"

// Starts zeroed.
typedef struct {
  lt_mutex writer;
  lt_readers readers;
} lt_rwlock;

void lt_rwlock_wait_for_writer(lt_rwlock *lock);
void lt_rwlock_wait_for_readers(lt_rwlock *lock);

static inline void lt_read_lock(lt_rwlock *lock) {
  lt_readers_enter(&lock->readers);
  if (LT_UNLIKELY(atomic_load(&lock->writer.state) != LT_MUTEX_FREE))
    lt_rwlock_wait_for_writer(lock);
}

static inline void lt_read_unlock(lt_rwlock *lock) { lt_readers_leave(&lock->readers); }

static inline void lt_write_lock(lt_rwlock *lock) {
  lt_mutex_lock(&lock->writer);
  if (LT_UNLIKELY(lt_readers_count(&lock->readers) != 0)) lt_rwlock_wait_for_readers(lock);
}

static inline void lt_write_unlock(lt_rwlock *lock) { lt_mutex_unlock(&lock->writer); }

// By any thread, so this only serves assertions.
static inline bool lt_write_is_locked(const lt_rwlock *lock) {
  return lt_mutex_is_locked(&lock->writer);
}

#endif
