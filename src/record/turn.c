#include "record/turn.h"

#include <errno.h>
#include <time.h>

enum { PATIENCE_SECONDS = 10 };

// A kernel may call the runtime from the thread that launched it.
static LT_THREAD_LOCAL int depth;

void lt_turn_init(lt_turn *turn) {
  *turn = (lt_turn){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

static struct timespec deadline(void) {
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &end);
  end.tv_sec += PATIENCE_SECONDS;
  return end;
}

static bool wait_until(lt_turn *turn, const struct timespec *end) {
  return pthread_cond_clockwait(&turn->changed, &turn->lock, CLOCK_MONOTONIC, end) != ETIMEDOUT;
}

static void wait_for_taker(lt_turn *turn) {
  struct timespec end = deadline();
  while (turn->takers && (turn->savers || !turn->is_overlapped)) {
    if (turn->savers) {
      pthread_cond_wait(&turn->changed, &turn->lock);
      end = deadline();
    } else if (!wait_until(turn, &end) && turn->takers && !turn->savers) {
      turn->is_overlapped = true;
    }
  }
}

static void announce(lt_turn *turn) {
  pthread_cond_broadcast(&turn->changed);
  pthread_mutex_unlock(&turn->lock);
}

void lt_turn_enter(lt_turn *turn) {
  if (depth++) return;
  pthread_mutex_lock(&turn->lock);
  if (turn->takers) wait_for_taker(turn);
  turn->others++;
  pthread_mutex_unlock(&turn->lock);
}

void lt_turn_leave(lt_turn *turn) {
  if (--depth) return;
  pthread_mutex_lock(&turn->lock);
  turn->others--;
  announce(turn);
}

// Two recorded launches may both hold it, once one has lost its patience.
void lt_turn_take(lt_turn *turn) {
  depth++;
  pthread_mutex_lock(&turn->lock);
  wait_for_taker(turn);
  if (!turn->takers) turn->is_overlapped = false;
  turn->takers++;
  struct timespec end = deadline();
  while (turn->others && !turn->is_overlapped)
    if (!wait_until(turn, &end) && turn->others) turn->is_overlapped = true;
  turn->savers++;
  announce(turn);
}

void lt_turn_set_saving(lt_turn *turn, bool is_saving) {
  pthread_mutex_lock(&turn->lock);
  turn->savers += is_saving ? 1 : -1;
  announce(turn);
}

bool lt_turn_is_overlapped(lt_turn *turn) {
  pthread_mutex_lock(&turn->lock);
  bool is_overlapped = turn->is_overlapped;
  pthread_mutex_unlock(&turn->lock);
  return is_overlapped;
}

void lt_turn_give_back(lt_turn *turn) {
  depth--;
  pthread_mutex_lock(&turn->lock);
  turn->takers--;
  turn->savers--;
  announce(turn);
}
