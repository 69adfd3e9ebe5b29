#include "backend/cpu/teams.h"

#include "backend/cpu/width.h"
#include "base/backoff.h"

// A num_threads clause is met even on fewer cores while the whole league stays this small.
// Larger numbers were chosen for a GPU, and would only make the threads queue.
enum { MODEST_THREAD_COUNT = 16 };

// Claims for each thread: enough to even out unequal teams, few enough not to contend.
enum { CLAIMS_PER_THREAD = 16 };

typedef struct {
  const lt_cpu_region *region;
  int team_count, teams_per_claim, usual_width, utmost_width;
  _Alignas(LT_CACHE_LINE) atomic_int next_team;
  atomic_bool reduction_lock;
} league;

static void run_teams(league *teams, int32_t thread) {
  const lt_ident *ident = teams->region->ident;
  lt_cpu_here.usual_width = teams->usual_width;
  lt_cpu_here.utmost_width = teams->utmost_width;
  for (int first;
       (first = atomic_fetch_add(&teams->next_team, teams->teams_per_claim)) < teams->team_count;) {
    for (int team = first; team < LT_MIN(first + teams->teams_per_claim, teams->team_count);
         team++) {
      __kmpc_serialized_parallel(ident, thread);
      lt_cpu_hide_levels();
      lt_cpu_here.team = team;
      lt_cpu_region_call(teams->region, thread, 0);
      __kmpc_end_serialized_parallel(ident, thread);
    }
  }
}

static void run_league_member(void *argument, int32_t global_thread, int32_t team_thread) {
  (void)team_thread;
  league *teams = argument;
  lt_cpu_here.league_lock = &teams->reduction_lock;
  void *team_memory = lt_cpu_provide_team_memory();
  run_teams(teams, global_thread);
  free(team_memory);
  lt_cpu_here.league_lock = NULL;
}

static void run_league(league *teams, int members) {
  const lt_ident *ident = teams->region->ident;
  teams->teams_per_claim = LT_MAX(teams->team_count / (members * CLAIMS_PER_THREAD), 1);
  // The league is no parallel region of the kernel's, so the kernel's limit on levels is not its.
  bool may_fork = members > 1 && omp_get_max_active_levels() > 0;
  if (!may_fork ||
      !lt_cpu_fork(&(lt_cpu_team){ident, members, LT_CPU_BIND_SPREAD, run_league_member, teams}))
    run_teams(teams, __kmpc_global_thread_num(ident));
}

static int first_positive(int clause, int icv, int otherwise) {
  return clause > 0 ? clause : icv > 0 ? icv : otherwise;
}

void lt_cpu_teams(const lt_cpu_region *region) {
  lt_cpu_clauses clauses = lt_cpu_pending;
  lt_cpu_pending = (lt_cpu_clauses){0};
  lt_cpu_context outer = lt_cpu_here;
  const lt_cpu_device *device = outer.device;
  int count = first_positive(clauses.teams, device ? device->teams : 0, 1);
  int limit = first_positive(clauses.teams_thread_limit, device ? device->teams_thread_limit : 0,
                             LT_CPU_MOST_THREADS);
  count = LT_MIN(count, LT_CPU_MOST_TEAMS);
  if (device) limit = LT_MIN(limit, outer.thread_limit);

  int threads = omp_get_max_threads();
  lt_cpu_share share = lt_cpu_share_take(outer.launch, threads, lt_cpu_cycles());
  int members = LT_MIN(count, share.threads);
  int usual = LT_MIN(share.threads / members, limit);
  int utmost = LT_MAX(threads / members, MODEST_THREAD_COUNT / count);
  utmost = LT_MIN(utmost, limit);
  lt_cpu_here.team_count = count;
  lt_cpu_here.thread_limit = limit;
  if (count == 1) {
    lt_cpu_here.usual_width = usual;
    lt_cpu_here.utmost_width = utmost;
    lt_cpu_region_call(region, __kmpc_global_thread_num(region->ident), 0);
  } else {
    run_league(&(league){region, count, 1, usual, utmost, 0, false}, members);
  }
  lt_cpu_here = outer;
  lt_cpu_share_return(outer.launch, share, lt_cpu_cycles());
}

static bool is_between_teams(void) { return lt_cpu_here.league_lock && lt_cpu_level() == 0; }

static void lock_league(void) {
  for (lt_backoff backoff = {0}; atomic_exchange(lt_cpu_here.league_lock, true);)
    lt_backoff_wait(&backoff);
  lt_cpu_here.holds_league_lock = true;
}

bool lt_cpu_league_reduce_begin(void) {
  if (!is_between_teams()) return false;
  lock_league();
  return true;
}

void lt_cpu_league_reduce_in_team(void) {
  if (lt_cpu_here.any_reduction_joins_teams && lt_cpu_here.league_lock) lock_league();
}

bool lt_cpu_league_reduce_end(void) {
  if (!lt_cpu_here.holds_league_lock) return false;
  lt_cpu_here.holds_league_lock = false;
  atomic_store_explicit(lt_cpu_here.league_lock, false, memory_order_release);
  return is_between_teams();
}
