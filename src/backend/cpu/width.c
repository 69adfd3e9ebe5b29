#include "backend/cpu/width.h"

#include "base/sanitizers.h"

// A kernel has a balance of what forking has lost, less what it has gained. A loss buys as long
// on one thread, and twice that for each try in a row that has lost too, so trying costs little.
// Gains are kept down to a floor, so that one stall does not take the cores from a good kernel.
enum { MOST_DOUBLINGS = 5 };
#define MOST_CREDIT ((int64_t)600000000) // about 240 ms
#define FLOOR ((int64_t)-100000000)      // about 40 ms
// About 1.2 µs, the least that libomp takes to wake and join a team. Less work needs no new try.
#define LEAST_FORK_CYCLES ((int64_t)3000)
// About 40 µs, beside which it costs nothing to start a team or to take one from another thread.
#define PIECE_CYCLES 100000
// About 20 ms. Beside that much work, even waiting for a turn on a core is small.
#define LONG_CYCLES ((int64_t)50000000)
// About 20 ms. Threads that launch in turns leave gaps, in which the others must not spread out.
#define CROWD_MEMORY_CYCLES ((uint64_t)50000000)

static struct {
  _Alignas(LT_CACHE_LINE) atomic_int running;
  atomic_int crowd; // the most that have lately run at once
  _Atomic uint64_t crowd_seen_at;
} kernels;

static int note_crowd(int running, uint64_t now) {
  int crowd = atomic_load_explicit(&kernels.crowd, memory_order_relaxed);
  uint64_t seen_at = atomic_load_explicit(&kernels.crowd_seen_at, memory_order_relaxed);
  if (running < crowd && (int64_t)(now - seen_at) < (int64_t)CROWD_MEMORY_CYCLES) return crowd;
  atomic_store_explicit(&kernels.crowd, running, memory_order_relaxed);
  atomic_store_explicit(&kernels.crowd_seen_at, now, memory_order_relaxed);
  return running;
}

// One kernel may serve large and small grids in turn.
static struct lt_cpu_record *record_of(lt_cpu_loop_launch launch) {
  lt_cpu_history *history = &launch.kernel->history;
  size_t magnitude = (size_t)(63 - __builtin_clzll(launch.trip_count)) / 2;
  return &history->by_magnitude[LT_MIN(magnitude, LT_COUNT_OF(history->by_magnitude) - 1)];
}

lt_cpu_share lt_cpu_share_take(lt_cpu_loop_launch launch, int threads, int wanted, uint64_t now) {
  if (threads == 1 || launch.kernel->device->icvs.dynamic_is_forbidden || lt_races_are_checked())
    return (lt_cpu_share){.threads = threads, .members = wanted};
  const struct lt_cpu_record *record = launch.trip_count && wanted > 1 ? record_of(launch) : NULL;
  if (record && record->balance > 0)
    return (lt_cpu_share){.threads = 1, .members = 1, .is_short = true, .start = now};
  int crowd = note_crowd(atomic_fetch_add(&kernels.running, 1) + 1, now);
  int share = LT_MAX(threads / crowd, 1);
  return (lt_cpu_share){.threads = share,
                        .members = LT_MIN(share, wanted),
                        .pieces =
                            record && launch.kernel->history.has_forked ? record->pieces + 1 : 0,
                        .is_counted = true,
                        .start = record ? now : 0};
}

static int64_t after_fork(lt_cpu_history *history, int64_t before, int64_t spent, int64_t work) {
  if (work >= LONG_CYCLES) spent = LT_MIN(spent, work);
  int64_t after = LT_MAX(before + spent - work, LT_MIN(before, FLOOR));
  int doublings = atomic_load_explicit(&history->doublings, memory_order_relaxed);
  if (after <= 0) {
    if (doublings && after <= FLOOR) history->doublings = 0;
    return after;
  }
  if (doublings < MOST_DOUBLINGS) history->doublings = doublings + 1;
  return LT_MIN(after, MOST_CREDIT >> doublings) << doublings;
}

// A long launch that ran alone leaves a debt, so such mistakes never outweigh the savings.
static int64_t after_running_alone(int64_t before, int64_t spent) {
  if (spent >= LEAST_FORK_CYCLES) return before - spent;
  // Short launches build up a reserve against one that was interrupted.
  return before < 64 * LEAST_FORK_CYCLES ? before + LEAST_FORK_CYCLES - spent : before;
}

static void note_pieces(struct lt_cpu_record *record, uint64_t work_of_each) {
  unsigned before = record->pieces + 1U;
  unsigned pieces =
      (unsigned)LT_MIN(LT_MAX(work_of_each / PIECE_CYCLES, 1), LT_CPU_PARTS_PER_THREAD);
  if (pieces >= 2 * before || 2 * pieces <= before) record->pieces = (unsigned char)(pieces - 1);
}

void lt_cpu_share_return(lt_cpu_loop_launch launch, lt_cpu_share share, uint64_t work,
                         uint64_t now) {
  if (share.is_counted) note_crowd(atomic_fetch_sub(&kernels.running, 1), now);
  // Time stamps of different cores may disagree.
  if (!share.start || !launch.trip_count || now < share.start) return;
  lt_cpu_history *history = &launch.kernel->history;
  if (share.members > 1) note_pieces(record_of(launch), work / (uint64_t)share.members);
  // The first fork may have had to make its threads.
  if (share.members > 1 && !history->has_forked) {
    history->has_forked = true;
    return;
  }
  _Atomic int64_t *balance = &record_of(launch)->balance;
  int64_t before = atomic_load_explicit(balance, memory_order_relaxed), after = before;
  int64_t spent = (int64_t)(now - share.start);
  if (share.members > 1) after = after_fork(history, before, spent, (int64_t)work);
  else if (share.is_short || spent < LEAST_FORK_CYCLES) after = after_running_alone(before, spent);
  // Threads that launch one kernel share this line, so a steady state must not write to it.
  if (after != before) atomic_store_explicit(balance, after, memory_order_relaxed);
}

void lt_cpu_shares_forget(void) { kernels.running = kernels.crowd = 0; }
