#include "backend/cpu/width.h"

// About 2 µs, the least that libomp takes to wake and join a team.
#define FORK_CYCLES ((int64_t)5000)
// Each launch adds to a kernel's credit what running alone saves, or takes off what it loses.
// A long launch that ran alone leaves a debt, so such mistakes never outweigh the savings.
#define CREDIT_TO_RUN_ALONE (32 * FORK_CYCLES)
#define MOST_CREDIT (256 * FORK_CYCLES)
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

static bool has_been_short(const lt_cpu_launch *launch) {
  lt_cpu_history *history = &launch->kernel->history;
  return launch->trip_count && history->credit >= CREDIT_TO_RUN_ALONE &&
         launch->trip_count / 2 <= history->trip_count;
}

lt_cpu_share lt_cpu_share_take(lt_cpu_launch *launch, int threads) {
  if (!launch || threads == 1 || launch->kernel->device->icvs.dynamic_is_forbidden)
    return (lt_cpu_share){.threads = threads};
  uint64_t now = lt_cpu_cycles();
  if (has_been_short(launch)) return (lt_cpu_share){.threads = 1, .is_short = true, .start = now};
  int share = threads / note_crowd(atomic_fetch_add(&kernels.running, 1) + 1, now);
  return (lt_cpu_share){.threads = LT_MAX(share, 1), .is_counted = true, .start = now};
}

static void record_work(lt_cpu_launch *launch, bool ran_alone, int64_t work) {
  lt_cpu_history *history = &launch->kernel->history;
  int64_t before = history->credit, credit = LT_MIN(before + FORK_CYCLES - work, MOST_CREDIT);
  if (!ran_alone) credit = LT_MAX(credit, LT_MIN(before, 0));
  // Threads that launch one kernel share this line, so a steady state must not write to it.
  if (credit != before) atomic_store_explicit(&history->credit, credit, memory_order_relaxed);
  if (work < FORK_CYCLES && launch->trip_count != history->trip_count)
    atomic_store_explicit(&history->trip_count, launch->trip_count, memory_order_relaxed);
}

void lt_cpu_share_return(lt_cpu_launch *launch, lt_cpu_share share) {
  if (!share.is_counted && !share.is_short) return;
  uint64_t now = lt_cpu_cycles();
  if (share.is_counted) note_crowd(atomic_fetch_sub(&kernels.running, 1), now);
  int64_t work = (int64_t)(launch->work ? launch->work : now - share.start);
  // Time stamps of different cores may disagree.
  if (launch->trip_count && work >= 0) record_work(launch, share.is_short, work);
}

void lt_cpu_shares_forget(void) { kernels.running = kernels.crowd = 0; }
