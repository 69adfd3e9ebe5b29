#include "backend/cpu/width.h"

// About 1.5 µs, the least that libomp takes to wake and join a team.
#define LEAST_FORK_CYCLES ((int64_t)4000)
// About 8 µs. A launch that takes longer with a team is not about the cost of waking it.
#define SHORT_CYCLES ((int64_t)20000)
// Each launch adds to a kernel's credit what running alone saves, or takes off what it loses.
// A long launch that ran alone leaves a debt, so such mistakes never outweigh the savings.
#define CREDIT_TO_RUN_ALONE (8 * SHORT_CYCLES)
#define MOST_CREDIT (64 * SHORT_CYCLES)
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

lt_cpu_share lt_cpu_share_take(const lt_cpu_launch *launch, int threads, uint64_t now) {
  if (!launch || threads == 1 || launch->kernel->device->icvs.dynamic_is_forbidden)
    return (lt_cpu_share){.threads = threads};

  if (has_been_short(launch)) return (lt_cpu_share){.threads = 1, .is_short = true, .start = now};
  int share = threads / note_crowd(atomic_fetch_add(&kernels.running, 1) + 1, now);
  return (lt_cpu_share){.threads = LT_MAX(share, 1), .is_counted = true, .start = now};
}

// For a launch that was free to fork. Its leader's part, times the number of threads, stands for
// the time that it would take alone. With no fork, other kernels had left it a single thread.
static int64_t estimate_saving(const lt_cpu_launch *launch, int64_t spent) {
  lt_cpu_history *history = &launch->kernel->history;
  if (spent > SHORT_CYCLES) return -spent;
  atomic_store_explicit(&history->trip_count, launch->trip_count, memory_order_relaxed);
  if (!launch->work) return LEAST_FORK_CYCLES - spent;
  atomic_store_explicit(&history->cycles_with_team, spent, memory_order_relaxed);
  return spent - (int64_t)launch->work;
}

static void record_launch(const lt_cpu_launch *launch, bool ran_alone, int64_t spent) {
  lt_cpu_history *history = &launch->kernel->history;
  int64_t before = history->credit, with_team = history->cycles_with_team;
  int64_t saving =
      ran_alone ? LT_MAX(with_team, LEAST_FORK_CYCLES) - spent : estimate_saving(launch, spent);
  int64_t credit = LT_MIN(before + saving, MOST_CREDIT);
  if (!ran_alone) credit = LT_MAX(credit, LT_MIN(before, 0));
  // Threads that launch one kernel share this line, so a steady state must not write to it.
  if (credit != before) atomic_store_explicit(&history->credit, credit, memory_order_relaxed);
}

void lt_cpu_share_return(const lt_cpu_launch *launch, lt_cpu_share share, uint64_t now) {
  if (!share.is_counted && !share.is_short) return;

  if (share.is_counted) note_crowd(atomic_fetch_sub(&kernels.running, 1), now);
  // Time stamps of different cores may disagree.
  if (launch->trip_count && now >= share.start)
    record_launch(launch, share.is_short, (int64_t)(now - share.start));
}

void lt_cpu_shares_forget(void) { kernels.running = kernels.crowd = 0; }
