#include "base/readers.h"

LT_THREAD_LOCAL unsigned lt_reader_ticket;
static _Atomic uint64_t tickets_drawn;

unsigned lt_readers_draw_ticket(void) {
  lt_reader_ticket = (unsigned)(atomic_fetch_add(&tickets_drawn, 1) % LT_READER_SLOTS) + 1;
  return lt_reader_ticket;
}

static size_t slots_in_use(void) {
  uint64_t drawn = atomic_load(&tickets_drawn);
  return LT_MIN(drawn, LT_READER_SLOTS);
}

int lt_readers_count(const lt_readers *readers) {
  int count = 0;
  for (size_t i = slots_in_use(); i-- > 0;) count += atomic_load(&readers->slots[i].count);
  return count;
}

void lt_readers_reset(lt_readers *readers, int own) {
  for (size_t i = slots_in_use(); i-- > 0;)
    atomic_store(&readers->slots[i].count, i + 1 == lt_reader_ticket ? own : 0);
}
