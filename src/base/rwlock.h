// A reader-writer lock whose readers write to no shared cache line. Not recursive.
#ifndef LIGHTER_BASE_RWLOCK_H
#define LIGHTER_BASE_RWLOCK_H

#include "base/readers.h"

#include <pthread.h>

typedef struct {
  atomic_bool writing;
  pthread_mutex_t writer;
  lt_readers readers;
} lt_rwlock;

// `lock` is zeroed, or was inherited through a fork in any state.
void lt_rwlock_init(lt_rwlock *lock);

void lt_rwlock_read_behind_writer(lt_rwlock *lock);

static inline void lt_read_lock(lt_rwlock *lock) {
  lt_readers_enter(&lock->readers);
  if (LT_UNLIKELY(atomic_load(&lock->writing))) lt_rwlock_read_behind_writer(lock);
}

static inline void lt_read_unlock(lt_rwlock *lock) { lt_readers_leave(&lock->readers); }

void lt_write_lock(lt_rwlock *lock);
void lt_write_unlock(lt_rwlock *lock);

// A mutex that spins briefly before it sleeps, for sections of well under a microsecond.
void lt_mutex_init(pthread_mutex_t *mutex);

#endif
