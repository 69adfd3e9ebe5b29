#include "output.h"

#include "../printing.h"
#include "backend/cluster/messaging.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "base/vector.h"
#include "ending.h"

#include <unistd.h>

#define MOST_HELD (16 * LT_MIB)
#define LONGEST_HELD_NS (1000 * LT_MILLISECOND)

static lt_mutex lock;
static LT_VECTOR(char) held;
static _Atomic uint64_t held_since_ns; // 0 while there is nothing

static bool try_to_lock(void) {
  unsigned expected = LT_MUTEX_FREE;
  return atomic_compare_exchange_strong(&lock.state, &expected, LT_MUTEX_HELD);
}

static void write_held(void) {
  lt_printing_write(STDOUT_FILENO, held.at, held.count);
  held_since_ns = held.count = 0;
}

static bool hold(int file, const char *text, size_t size) {
  if (file != STDOUT_FILENO) return false;
  lt_mutex_lock(&lock);
  bool has_room = held.count + size <= MOST_HELD && LT_VECTOR_RESERVE(held, size);
  if (has_room) {
    memcpy(held.at + held.count, text, size);
    held.count += size;
    if (!held_since_ns) held_since_ns = lt_now_ns();
  } else {
    write_held();
  }
  lt_mutex_unlock(&lock);
  return has_room;
}

void lt_output_hold(void) { lt_printing_divert(hold); }

void lt_output_send(uint32_t channel) {
  static lt_reply piece;
  if (!held_since_ns) return;
  lt_status status = LT_OK;
  lt_mutex_lock(&lock);
  piece.kind = LT_REPLY_OUTPUT;
  for (size_t at = 0; !status && at < held.count; at += sizeof piece.bytes) {
    size_t part = LT_MIN(held.count - at, sizeof piece.bytes);
    memcpy(piece.bytes, held.at + at, part);
    status = lt_mpi_deliver((lt_route){0, lt_reply_tag(channel)}, &piece, sizeof piece.kind + part,
                            &(lt_patience){0});
  }
  held_since_ns = held.count = 0;
  lt_mutex_unlock(&lock);
  lt_ending_check(status);
}

// Whoever has the lock is sending it, or is the very thread that has crashed.
void lt_output_release(void) {
  if (!try_to_lock()) return;
  write_held();
  lt_mutex_unlock(&lock);
}

void lt_output_release_stale(void) {
  uint64_t since_ns = held_since_ns;
  if (since_ns && lt_now_ns() - since_ns > LONGEST_HELD_NS) lt_output_release();
}
