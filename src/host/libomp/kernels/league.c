#include "host/libomp/kernels/league.h"

#include "backend/cpu/width.h"
#include "base/backoff.h"
#include "base/machine.h"
#include "base/sanitizers.h"
#include "base/stack.h"
#include "host/libomp/team.h"

// A num_threads clause is met even on fewer cores while the whole league stays this small.
// Larger numbers were chosen for a GPU, and would only make the threads queue.
enum { MODEST_THREAD_COUNT = 16 };

enum { MOST_PARTS = 1024, NO_PART = -1 };

// Compiled code does not say how large a reduction's variables are, so they cannot be copied. The
// first team of each part therefore stays inside its call of the reduction, with its variables
// alive, and its thread runs other teams on top of it until their *sum* has been taken.
typedef struct {
  void *values;
  lt_cpu_combiner *combine;
  _Atomic enum { HELD, TAKEN, IS_RESULT } fate;
} sum;

// Parts are joined in a binary tree by whichever of two siblings ends later. A subtree is kept at
// the index of its first part.
typedef struct {
  sum *total;      // null if none of its teams had one
  uint64_t cycles; // that its teams took
  atomic_bool has_ended_sibling;
} subtree;

typedef struct {
  _Alignas(LT_CACHE_LINE) atomic_uint taken; // of a member's parts, beyond its first
} claims;

typedef struct lt_cpu_league {
  const lt_cpu_region *region;
  const lt_cpu_context *context;
  lt_cpu_thread launcher;
  lt_cpu_team start;
  int team_count, part_count;
  int most_teams; // that it may grow to; 0 if its size is settled
  size_t stack_room;
  subtree *tree;
  claims *claims; // null where no member has parts to spare
  _Alignas(LT_CACHE_LINE) atomic_bool lock;
} league;

typedef struct {
  league *league;
  int own, count;
  int next, end; // of its block of parts, without claims
  int neighbour; // the distance to the member whose parts it is taking
} member;

typedef struct lt_cpu_part {
  member *member;
  int index, next_team, end_team;
  sum *total;
  uint64_t begun;
  bool has_ended;
} part;

static lt_cpu_span parts_of(const member *self, int owner) {
  return lt_cpu_block_of((uint64_t)self->league->part_count, (uint64_t)self->count,
                         (uint64_t)owner);
}

// Neighbours are tried at doubling distances, so no line is read by every member.
static int claim_part(member *self) {
  claims *all = self->league->claims;
  if (!all) return self->next < self->end ? self->next++ : NO_PART;
  for (; self->neighbour < self->count; self->neighbour = LT_MAX(2 * self->neighbour, 1)) {
    int owner = (self->own + self->neighbour) % self->count;
    lt_cpu_span block = parts_of(self, owner);
    if (atomic_load_explicit(&all[owner].taken, memory_order_relaxed) + 1 >= block.count) continue;
    unsigned offset = atomic_fetch_add_explicit(&all[owner].taken, 1, memory_order_relaxed) + 1;
    if (offset < block.count) return (int)(block.first + offset);
  }
  return NO_PART;
}

static void settle(sum *held, int fate) {
  lt_race_release(held);
  atomic_store_explicit(&held->fate, fate, memory_order_release);
}

static sum *join(sum *left, sum *right) {
  if (!left || !right) return left ? left : right;
  bool is_alike = left->combine == right->combine;
  if (is_alike) left->combine(left->values, right->values);
  settle(right, is_alike ? TAKEN : IS_RESULT);
  return left;
}

static void end_part(part *ended) {
  const league *teams = ended->member->league;
  subtree *tree = teams->tree, *own = &tree[ended->index];
  ended->has_ended = true;
  own->total = ended->total;
  own->cycles = ended->begun ? lt_machine_cycles() - ended->begun : 0;
  for (int width = 1; width < teams->part_count; width *= 2) {
    int first = (int)(own - tree) & -(2 * width);
    if (first + width >= teams->part_count) continue;
    subtree *right = &tree[first + width];
    lt_race_release(right);
    if (!atomic_exchange_explicit(&right->has_ended_sibling, true, memory_order_acq_rel)) return;
    lt_race_acquire(right);
    own = &tree[first];
    own->total = join(own->total, right->total);
    own->cycles += right->cycles;
  }
  if (own->total) settle(own->total, IS_RESULT);
}

static void run_teams(void *argument) {
  part *own = argument;
  const league *teams = own->member->league;
  lt_cpu_here.part = own;
  while (own->next_team < own->end_team) {
    lt_cpu_initial initial;
    lt_cpu_here.team_number = own->next_team++;
    lt_cpu_team_begin(&teams->start, &initial);
    lt_cpu_region_call(teams->region, lt_cpu_here.global_thread, 0);
    lt_cpu_team_end();
  }
}

static void give_teams(part *own, int team_count) {
  lt_cpu_span span = lt_cpu_block_of(
      (uint64_t)team_count, (uint64_t)own->member->league->part_count, (uint64_t)own->index);
  lt_cpu_here.team_count = team_count;
  own->next_team = (int)span.first;
  own->end_team = (int)(span.first + span.count);
}

// Each part has one team so far, and all of those come to the same result.
void lt_cpu_league_fit_chunks(uint64_t chunks) {
  part *own = lt_cpu_here.part;
  if (!own || lt_cpu_here.team.has_seen_teams) return;
  int count = (int)LT_MIN(chunks, (uint64_t)own->member->league->most_teams);
  if (count <= lt_cpu_here.team_count) return;
  give_teams(own, count);
  lt_cpu_here.team_number = own->next_team++;
}

static void run_part(member *self, int index) {
  const league *teams = self->league;
  part own = {.member = self, .index = index, .begun = self->count > 1 ? lt_machine_cycles() : 0};
  give_teams(&own, teams->team_count);
  lt_stack_run(teams->stack_room, run_teams, &own);
  if (!own.has_ended) end_part(&own);
}

static void run_member(league *teams, int own, int count) {
  member self = {.league = teams, .own = own, .count = count};
  lt_cpu_span block = parts_of(&self, own);
  self.next = (int)block.first + 1;
  self.end = (int)(block.first + block.count);
  for (int index = (int)block.first; index != NO_PART; index = claim_part(&self))
    run_part(&self, index);
}

void lt_cpu_league_lock(void) {
  atomic_bool *lock = &lt_cpu_here.league->lock;
  for (lt_backoff backoff = {0}; atomic_exchange_explicit(lock, true, memory_order_acquire);)
    lt_backoff_wait(&backoff);
  lt_cpu_here.holds_league_lock = true;
}

void lt_cpu_league_unlock(void) {
  lt_cpu_here.holds_league_lock = false;
  atomic_store_explicit(&lt_cpu_here.league->lock, false, memory_order_release);
}

static LT_NOINLINE bool hold(part *own, sum *held) {
  lt_cpu_context holder = lt_cpu_here;
  own->total = held;
  if (own->next_team < own->end_team) lt_stack_run(holder.league->stack_room, run_teams, own);
  end_part(own);
  for (int index; held->fate == HELD && (index = claim_part(own->member)) != NO_PART;)
    run_part(own->member, index);
  for (lt_backoff backoff = {0}; held->fate == HELD;) lt_backoff_wait_keenly(&backoff);
  lt_race_acquire(held);
  lt_cpu_here = holder;
  return held->fate == IS_RESULT;
}

bool lt_cpu_league_reduce(void *values, lt_cpu_combiner *combine) {
  part *own = lt_cpu_here.part;
  if (!own->total) {
    // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): the part ends, and is not read again
    if (!hold(own, &(sum){values, combine, HELD})) return false;
  } else if (!own->has_ended && own->total->combine == combine) {
    combine(own->total->values, values);
    return false;
  }
  lt_cpu_league_lock();
  return true;
}

static void enter_league(void *argument, int32_t global_thread, int32_t team_thread,
                         bool has_own_icvs) {
  (void)has_own_icvs; // a team takes the device's when it is materialized
  league *teams = argument;
  lt_cpu_context outer = lt_cpu_here;
  lt_cpu_thread outer_self = lt_cpu_self;
  lt_cpu_here = *teams->context;
  lt_cpu_self = teams->launcher;
  lt_cpu_here.global_thread = global_thread;
  void *team_memory = lt_cpu_here.team_memory_size ? lt_cpu_provide_team_memory() : NULL;
  run_member(teams, team_thread, omp_get_num_threads());
  if (team_memory) free(team_memory);
  lt_cpu_here = outer;
  lt_cpu_self = outer_self;
}

static LT_NOINLINE void fork_league(league *teams, int members) {
  claims claimed[teams->part_count > members ? members : 1];
  if (teams->part_count > members) {
    for (int i = 0; i < members; i++) atomic_init(&claimed[i].taken, 0);
    teams->claims = claimed;
  }
  lt_cpu_look_for_host_team();
  lt_cpu_context context = lt_cpu_here;
  context.launch = NULL;
  context.forks_apart = false;
  teams->context = &context;
  teams->launcher = lt_cpu_self;
  // Teams that fork again need places of their own to do it in.
  lt_host_fork(&(lt_host_team){teams->region->ident, members,
                               teams->start.threads > 1 ? LT_BIND_SPREAD : 0,
                               lt_cpu_here.forks_apart, 0, enter_league, teams});
  teams->claims = NULL;
  teams->context = NULL;
}

// Returns the cycles that the teams took together, if they ran side by side.
static uint64_t run_league(league *teams, int members) {
  assert(teams->part_count > 0);
  subtree tree[teams->part_count];
  for (int i = 0; i < teams->part_count; i++) atomic_init(&tree[i].has_ended_sibling, false);
  teams->tree = tree;
  teams->stack_room = lt_stack_room();
  lt_cpu_here.league = teams;
  if (members > 1) fork_league(teams, members);
  else run_member(teams, 0, 1);
  return tree[0].cycles;
}

// One for each thread. Within a team, a dynamic schedule has nobody to share with, so there the
// members even out the work between more teams.
static int usual_team_count(int threads, uint64_t trip_count) {
  if (!trip_count) return threads;
  if (threads > 1 && (lt_cpu_here.needs & LT_CPU_HAS_DYNAMIC_LOOPS))
    threads *= LT_CPU_PARTS_PER_THREAD;
  return (int)LT_MIN(trip_count, (uint64_t)threads);
}

static lt_cpu_team plan_team(int team_count, int threads, int limit, bool is_loop) {
  const lt_cpu_device *device = lt_cpu_self.device;
  int side_by_side = LT_MIN(team_count, threads), share = threads / side_by_side;
  // A race within a team takes two threads.
  if (lt_races_are_checked()) share = LT_MAX(share, 2);
  bool may_notice = !is_loop || (lt_cpu_here.needs & LT_CPU_ASKS_THREADS);
  limit = LT_MIN(limit, may_notice ? LT_MAX(share, MODEST_THREAD_COUNT / team_count) : share);
  // libomp applies OMP_THREAD_LIMIT to all the teams together.
  if (device->icvs.thread_limit) limit = LT_MIN(limit, device->thread_limit / side_by_side);
  lt_cpu_team start = lt_cpu_team_of(LT_MIN(share, limit), limit);
  start.limit_is_open = true;
  return start;
}

static int follow_timing(int team_count, int threads, const lt_cpu_launch *launch,
                         lt_cpu_share share) {
  if (share.is_short) return 1;
  if (team_count < threads || !share.pieces) return team_count;
  return (int)LT_MIN(launch->trip_count, (uint64_t)threads * (uint64_t)share.pieces);
}

static int first_positive(int clause, int icv) { return clause > 0 ? clause : LT_MAX(icv, 0); }

void lt_cpu_teams(const lt_cpu_region *region) {
  lt_cpu_clauses clauses = lt_cpu_pending;
  lt_cpu_pending = (lt_cpu_clauses){0};
  lt_cpu_context outer = lt_cpu_here;
  const lt_cpu_launch *launch = outer.launch;
  if (!launch) { // not a kernel's own construct
    lt_cpu_region_call(region, __kmpc_global_thread_num(region->ident), 0);
    return;
  }
  const lt_cpu_device *device = lt_cpu_self.device;
  int threads = LT_MAX(device->icvs.task.threads, lt_races_are_checked() ? 2 : 1);
  threads = LT_MIN(threads, device->thread_limit);
  int asked = first_positive(device->forced_teams, first_positive(clauses.teams, device->teams));
  int count = asked ? asked : usual_team_count(threads, launch->trip_count);
  int limit = first_positive(clauses.teams_thread_limit, device->teams_thread_limit);
  limit = limit ? LT_MIN(limit, outer.team.thread_limit) : outer.team.thread_limit;
  league teams = {.region = region,
                  .start = plan_team(count, threads, limit, launch->trip_count != 0)};

  lt_cpu_loop_launch loop = {launch->kernel, launch->trip_count};
  lt_cpu_share share =
      lt_cpu_share_take(loop, threads, LT_MIN(count, threads), lt_machine_cycles());
  const lt_cpu_history *history = &launch->kernel->history;
  // A kernel that has neither reduced nor asked may have any number of teams, or of threads.
  bool is_known = !(outer.needs & LT_CPU_CALLS_LIBRARIES);
  if (is_known && !asked && !history->has_seen_teams)
    count = follow_timing(count, threads, launch, share);
  if (is_known && history->has_had_wide_team && !history->has_seen_threads)
    teams.start.threads = LT_MIN(teams.start.threads, share.threads / share.members);
  lt_cpu_here.team_count = teams.team_count = count;
  uint64_t work = 0;
  if (count == 1) {
    lt_cpu_initial initial;
    lt_cpu_team_begin(&teams.start, &initial);
    lt_cpu_region_call(region, outer.global_thread, 0);
    lt_cpu_team_end();
  } else {
    int most_parts = LT_MIN(threads * LT_CPU_PARTS_PER_THREAD, MOST_PARTS);
    teams.part_count = LT_MIN(count, most_parts);
    teams.most_teams = !asked && launch->trip_count ? most_parts : 0;
    work = run_league(&teams, share.members);
  }
  lt_cpu_here = outer;
  lt_cpu_share_return(loop, share, work, lt_machine_cycles());
}
