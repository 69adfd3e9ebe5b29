// A count of the threads inside some section, spread over cache lines so that they do not contend.
#ifndef LIGHTER_BASE_READERS_H
#define LIGHTER_BASE_READERS_H

#include "base/compiler.h"

#include <stdatomic.h>

enum { LT_READER_SLOTS = 64 };

// Starts zeroed. Past 64 threads the slots are shared, which is slower but still right.
typedef struct {
  struct {
    _Alignas(LT_CACHE_LINE) atomic_int count;
  } slots[LT_READER_SLOTS];
} lt_readers;

// One more than the calling thread's slot; 0 until it has one.
extern LT_THREAD_LOCAL unsigned lt_reader_ticket;
unsigned lt_readers_draw_ticket(void);

// Sequentially consistent, so a flag that is read next is ordered after it.
static inline void lt_readers_enter(lt_readers *readers) {
  unsigned ticket = LT_LIKELY(lt_reader_ticket) ? lt_reader_ticket : lt_readers_draw_ticket();
  atomic_fetch_add(&readers->slots[ticket - 1].count, 1);
}

static inline void lt_readers_leave(lt_readers *readers) {
  atomic_fetch_sub_explicit(&readers->slots[lt_reader_ticket - 1].count, 1, memory_order_release);
}

int lt_readers_count(const lt_readers *readers);

// For the child of a fork, where the calling thread, inside `own` times, is the only one left.
void lt_readers_reset(lt_readers *readers, int own);

#endif
