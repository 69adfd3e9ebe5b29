// A mutex made for very short sections: two inline instructions when uncontended, a
// brief spin when not, and then a futex.
#ifndef LIGHTER_BASE_MUTEX_H
#define LIGHTER_BASE_MUTEX_H

#include "base/compiler.h"

#include <stdatomic.h>

enum { LT_MUTEX_FREE, LT_MUTEX_HELD, LT_MUTEX_AWAITED };

// Starts zeroed.
typedef struct {
  atomic_uint state;
} lt_mutex;

void lt_mutex_wait(lt_mutex *mutex);
void lt_mutex_wake(lt_mutex *mutex);

// Sequentially consistent, so what is read next is ordered after it.
static inline void lt_mutex_lock(lt_mutex *mutex) {
  unsigned expected = LT_MUTEX_FREE;
  if (LT_UNLIKELY(!atomic_compare_exchange_strong(&mutex->state, &expected, LT_MUTEX_HELD)))
    lt_mutex_wait(mutex);
}

static inline void lt_mutex_unlock(lt_mutex *mutex) {
  if (LT_UNLIKELY(atomic_exchange(&mutex->state, LT_MUTEX_FREE) == LT_MUTEX_AWAITED))
    lt_mutex_wake(mutex);
}

// By any thread, so this only serves assertions.
static inline bool lt_mutex_is_locked(const lt_mutex *mutex) {
  return mutex->state != LT_MUTEX_FREE;
}

#endif
