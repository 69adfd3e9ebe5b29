#include "host/libgomp/kernels/teams.h"

#include "backend/cpu/width.h"
#include "base/machine.h"
#include "host/root_thread.h"

#include <semaphore.h>

LT_THREAD_LOCAL lt_gomp_context lt_gomp_here;
atomic_bool lt_gomp_needs_fresh_regions;

// A team's tasks may still run at its last barrier, so its threads keep this afterwards.
static void join(const lt_gomp_context *context, void *owner) {
  lt_gomp_here = *context;
  lt_cpu_self.owner = owner;
}

typedef struct {
  void *reductions; // libgomp reads the first word of a region's data for them
  lt_gomp_region *body;
  void *data;
  lt_gomp_context context;
  void *owner;
} region;

static void enter_region(void *argument) {
  const region *shared = argument;
  join(&shared->context, shared->owner);
  shared->body(shared->data);
}

// Even a region of one thread costs libgomp an allocation and a system call.
static uintptr_t use_spare_region(lt_gomp_fork *fork, lt_gomp_region *body, void *data,
                                  const uintptr_t rest[5]) {
  bool is_plain = (void *)fork == (void *)lt_libgomp.GOMP_parallel;
  uintptr_t result = 0;
  lt_gomp_here.has_spare_region = false;
  lt_gomp_here.hidden_levels -= is_plain;
  if (is_plain) body(data);
  else result = fork(body, data, 1, rest[0], rest[1], rest[2], rest[3], rest[4]);
  lt_gomp_here.hidden_levels += is_plain;
  lt_gomp_here.has_spare_region = true;
  return result;
}

uintptr_t lt_gomp_parallel(lt_gomp_fork *fork, bool has_reductions, lt_gomp_region *body,
                           void *data, unsigned threads, const uintptr_t rest[5]) {
  if (lt_gomp_here.has_spare_region) return use_spare_region(fork, body, data, rest);
  unsigned limit = (unsigned)lt_gomp_here.thread_limit;
  if (limit > 1 && !threads) threads = (unsigned)lt_libgomp.omp_get_max_threads();
  // The limit is of all the team's threads together.
  for (int level = limit > 1 ? lt_libgomp.omp_get_level() : 0; level > 0; level--)
    limit /= (unsigned)lt_libgomp.omp_get_team_size(level);
  threads = LT_MAX(LT_MIN(threads, limit), 1);
  if (threads == 1) return fork(body, data, 1, rest[0], rest[1], rest[2], rest[3], rest[4]);
  region shared = {has_reductions ? *(void **)data : NULL, body, data, lt_gomp_here,
                   lt_cpu_self.owner};
  return fork(enter_region, &shared, threads, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

typedef struct {
  _Alignas(LT_CACHE_LINE) _Atomic int64_t taken;
} share_of_teams;

typedef struct lt_gomp_league {
  lt_gomp_context context;
  void *owner;
  int members, threads_of_each;
  share_of_teams *shares; // one for each member
  _Atomic uint64_t work;  // the members' cycles
  atomic_int next_member; // for root threads
  sem_t ended;            // likewise
} league;

// A member keeps to one stretch of a loop from launch to launch, whose data is in its cache.
static bool take_team(lt_gomp_context *here) {
  const league *all = here->league;
  int64_t teams = here->team_count;
  for (; here->victim < here->member + all->members; here->victim++) {
    int owner = here->victim % all->members;
    int64_t team = teams * owner / all->members + all->shares[owner].taken++;
    here->team = (int)team;
    if (team < teams * (owner + 1) / all->members) return true;
  }
  return false;
}

static void run_share(league *all, int member, bool is_league_active) {
  uint64_t start = lt_machine_cycles();
  join(&all->context, all->owner);
  lt_gomp_here.league = all;
  lt_gomp_here.member = lt_gomp_here.victim = member;
  lt_gomp_here.is_league_active = is_league_active;
  lt_gomp_region *entry = (lt_gomp_region *)all->context.kernel->entry;
  lt_gomp_here.has_spare_region = all->threads_of_each == 1 && !lt_gomp_needs_fresh_regions;
  lt_gomp_here.hidden_levels += lt_gomp_here.has_spare_region;
  if (lt_gomp_here.has_spare_region) lt_libgomp.GOMP_parallel(entry, all->context.arguments, 1, 0);
  else entry(all->context.arguments);
  all->work += lt_machine_cycles() - start;
}

static void run_in_region(void *all) {
  run_share(all, lt_libgomp.omp_get_thread_num(), lt_libgomp.omp_get_num_threads() > 1);
}

static void run_as_root(void *argument) {
  league *all = argument;
  int threads = lt_libgomp.omp_get_max_threads();
  lt_libgomp.omp_set_num_threads(all->threads_of_each);
  run_share(all, all->next_member++, false);
  lt_libgomp.omp_set_num_threads(threads);
  sem_post(&all->ended);
}

// libgomp makes new threads for each nested region, but keeps those of a root thread.
static void run_on_roots(league *all) {
  int started = 1;
  sem_init(&all->ended, 0, 0);
  while (started < all->members && lt_root_thread_start(run_as_root, all)) started++;
  run_as_root(all);
  for (int ended = 0; ended < started;) ended += sem_wait(&all->ended) == 0;
  sem_destroy(&all->ended);
}

// GCC passes no trip count, so all launches of a kernel have one history.
static void run_league(int threads) {
  lt_gomp_context outer = lt_gomp_here;
  lt_cpu_loop_launch loop = {outer.kernel, 1};
  int wanted = LT_MIN(outer.team_count, threads);
  lt_cpu_share share = lt_cpu_share_take(loop, threads, wanted, lt_machine_cycles());
  share_of_teams shares[share.members];
  for (int i = 0; i < share.members; i++) atomic_init(&shares[i].taken, 0);
  league all = {outer, lt_cpu_self.owner, share.members,
                LT_MIN(threads / wanted, outer.thread_limit), .shares = shares};
  all.context.thread_limit = all.threads_of_each;
  all.context.hidden_levels = all.members > 1 && all.threads_of_each == 1;
  if (all.context.hidden_levels)
    lt_libgomp.GOMP_parallel(run_in_region, &all, (unsigned)all.members, 0);
  else if (all.members > 1) run_on_roots(&all);
  else run_share(&all, 0, false);
  lt_cpu_share_return(loop, share, all.work, lt_machine_cycles());
  lt_gomp_here = outer;
}

bool lt_gomp_teams(LT_UNUSED unsigned least, unsigned most, unsigned thread_limit,
                   LT_UNUSED bool is_first) {
  lt_gomp_context *here = &lt_gomp_here;
  // GCC gives no trip count, and a team's one thread cannot even out a loop. Many small teams can.
  enum { TEAMS_PER_THREAD = 8 };
  if (here->has_teams) return here->league && take_team(here);
  const lt_cpu_device *device = here->device;
  int limit = thread_limit ? (int)LT_MIN(thread_limit, INT_MAX) : device->teams_thread_limit;
  int threads = LT_MIN(device->icvs.task.threads, device->thread_limit);
  if (limit) here->thread_limit = LT_MIN(here->thread_limit, limit);
  here->team_count = most ? (int)LT_MIN(most, INT_MAX) : device->teams;
  if (device->forced_teams) here->team_count = device->forced_teams;
  if (!here->team_count) here->team_count = threads > 1 ? TEAMS_PER_THREAD * threads : 1;
  here->has_teams = true;
  if (here->team_count == 1) return true;
  run_league(threads);
  return false;
}
