#include "host/poller.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/mutex.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// The poller yields for this long after anything has happened. Then it sleeps for a sixteenth of
// the time so far, which bounds what polling adds to a kernel's time.
enum { EAGER_NS = 1000000, NAP_DIVISOR = 16, LONGEST_NAP_NS = 1000000 };

static struct {
  lt_mutex lock; // over the next two
  lt_list arrivals;
  bool has_poller;
  atomic_uint has_arrivals, is_napping; // the former is a futex
  lt_list watched;                      // the poller's own
  lt_link *next;                        // where its round goes on
} polling;

bool lt_poller_add(lt_async_work *work) {
  lt_mutex_lock(&polling.lock);
  lt_list_append(&polling.arrivals, &work->link);
  polling.has_arrivals = true;
  bool had_poller = polling.has_poller;
  polling.has_poller = true;
  lt_mutex_unlock(&polling.lock);
  if (polling.is_napping)
    syscall(SYS_futex, &polling.has_arrivals, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
  return !had_poller;
}

static bool take_arrivals(void) {
  lt_mutex_lock(&polling.lock);
  for (lt_link *link; (link = polling.arrivals.first); lt_list_append(&polling.watched, link))
    lt_list_remove(&polling.arrivals, link);
  polling.has_arrivals = false;
  bool has_any = polling.has_poller = polling.watched.first != NULL;
  lt_mutex_unlock(&polling.lock);
  return has_any;
}

bool lt_poller_goes_on(void) { return polling.watched.first || take_arrivals(); }

static void rest(uint64_t idle_ns) {
  if (idle_ns < EAGER_NS && lt_try_yield()) return;
  struct timespec nap = {.tv_nsec = (long)LT_MIN(idle_ns / NAP_DIVISOR, LONGEST_NAP_NS)};
  polling.is_napping = true;
  syscall(SYS_futex, &polling.has_arrivals, FUTEX_WAIT_PRIVATE, false, &nap, NULL, 0);
  polling.is_napping = false;
}

lt_async_work *lt_poller_await(bool (*test)(lt_async_work *work)) {
  for (uint64_t since = lt_now_ns();; rest(lt_now_ns() - since)) {
    if (!polling.next && polling.has_arrivals && take_arrivals()) since = lt_now_ns();
    if (!polling.next) polling.next = polling.watched.first;
    while (polling.next) {
      lt_async_work *work = LT_ITEM_OF(polling.next, lt_async_work, link);
      polling.next = work->link.next;
      if (!test(work)) continue;
      lt_list_remove(&polling.watched, &work->link);
      return work;
    }
  }
}

void lt_poller_forget(void) { memset(&polling, 0, sizeof polling); }
