#include "host/libomp/kernels/body_loop.h"

#include "base/backoff.h"

// Threads have their blocks in the order of their numbers, so an ordered region has its turn when
// all lower threads have finished the loop. The barrier keeps their counts within 1 of each other.
typedef struct {
  atomic_uchar *loops_finished; // by each thread of the team at `team_depth`
  int team_depth, loop_depth;   // 0 for none
  bool has_turn, is_chunked;
} ordering;

static LT_THREAD_LOCAL ordering order;

static int depth(void) { return lt_cpu_level() + 1; }

typedef struct {
  uint64_t sharers, own, chunk;
} sharing;

// The sharer's part of `whole` in the given round. It has no more once that is empty.
static lt_cpu_span part_of(lt_cpu_span whole, sharing among, uint64_t round) {
  lt_cpu_span part = {0, 0};
  uint64_t index = round * among.sharers + among.own;
  if (!among.chunk) {
    if (round == 0) part = lt_cpu_block_of(whole.count, among.sharers, among.own);
  } else if (whole.count && index <= (whole.count - 1) / among.chunk) {
    part.first = index * among.chunk;
    part.count = LT_MIN(among.chunk, whole.count - part.first);
  }
  return (lt_cpu_span){whole.first + part.first, part.count};
}

struct lt_cpu_loop_cursor {
  const lt_ident *ident;
  lt_loop_sharers sharers;
  uint64_t iterations, team_round, thread_round;
  sharing teams, threads;
  lt_cpu_span of_team;
  ordering outer;
};

_Static_assert(sizeof(lt_cpu_loop_cursor) <= LT_LOOP_CURSOR_SIZE, "compiled code has no more room");

static inline void begin(const lt_cpu_body_loop *loop, lt_cpu_loop_cursor *cursor) {
  sharing teams = {1, 0, 0}, threads = teams;
  if (loop->sharers != LT_LOOP_AMONG_THREADS)
    teams = (sharing){(uint64_t)lt_cpu_team_count(), (uint64_t)lt_cpu_here.team_number,
                      loop->team_chunk};
  if (loop->sharers != LT_LOOP_AMONG_TEAMS)
    threads = (sharing){(uint64_t)lt_cpu_thread_count(), (uint64_t)lt_cpu_thread_number(),
                        loop->thread_chunk};
  *cursor = (lt_cpu_loop_cursor){.ident = loop->ident,
                                 .sharers = loop->sharers,
                                 .iterations = loop->iterations,
                                 .teams = teams,
                                 .threads = threads,
                                 .of_team = part_of((lt_cpu_span){0, loop->iterations}, teams, 0),
                                 .outer = order};
  if (loop->sharers == LT_LOOP_AMONG_TEAMS) lt_cpu_here.team.is_in_loop = true;
  if (loop->sharers != LT_LOOP_AMONG_THREADS) return;
  if (lt_cpu_is_in_initial_region()) lt_cpu_here.team.is_in_loop = true;
  order.loop_depth = depth();
  order.has_turn = threads.sharers == 1;
  order.is_chunked = threads.chunk != 0;
}

static void end_among_threads(const lt_cpu_loop_cursor *cursor) {
  if (cursor->threads.sharers > 1) {
    if (order.team_depth == order.loop_depth)
      atomic_fetch_add_explicit(&order.loops_finished[cursor->threads.own], 1,
                                memory_order_release);
    lt_cpu_barrier(cursor->ident, __kmpc_global_thread_num(cursor->ident));
  }
  order = cursor->outer;
}

static inline lt_cpu_span next(lt_cpu_loop_cursor *cursor) {
  while (cursor->of_team.count) {
    lt_cpu_span own = part_of(cursor->of_team, cursor->threads, cursor->thread_round++);
    if (own.count) return own;
    cursor->thread_round = 0;
    cursor->of_team =
        part_of((lt_cpu_span){0, cursor->iterations}, cursor->teams, ++cursor->team_round);
  }
  switch (cursor->sharers) {
  case LT_LOOP_AMONG_TEAMS: lt_cpu_here.team.is_in_loop = false; break;
  case LT_LOOP_AMONG_THREADS: end_among_threads(cursor); break;
  // Its parallel region ends with it, and that is barrier enough.
  case LT_LOOP_AMONG_ALL: lt_cpu_here.team.region.composite_reductions = 1; break;
  }
  return (lt_cpu_span){0, 0};
}

void lt_cpu_loop_begin(const lt_cpu_body_loop *loop, lt_cpu_loop_cursor *cursor) {
  begin(loop, cursor);
}

lt_cpu_span lt_cpu_loop_next(lt_cpu_loop_cursor *cursor) { return next(cursor); }

static void run_span(lt_cpu_body body, lt_cpu_span span) {
  uint64_t end = span.first + span.count;
  if (body.has_wide_index) {
    void (*function)(uint64_t, void *) = (void (*)(uint64_t, void *))body.function;
    for (uint64_t i = span.first; i < end; i++) function(i, body.captures);
  } else {
    void (*function)(uint32_t, void *) = (void (*)(uint32_t, void *))body.function;
    for (uint64_t i = span.first; i < end; i++) function((uint32_t)i, body.captures);
  }
}

void lt_cpu_loop_run(const lt_cpu_body_loop *loop, const lt_cpu_body *body) {
  lt_cpu_loop_cursor cursor;
  begin(loop, &cursor);
  for (lt_cpu_span span; (span = next(&cursor)).count;) run_span(*body, span);
}

static void run_member(const int32_t *global_thread, const int32_t *team_thread,
                       const lt_cpu_region *region, atomic_uchar *loops_finished) {
  ordering outer = order;
  order = (ordering){.loops_finished = loops_finished, .team_depth = depth()};
  lt_cpu_region_call(region, *global_thread, *team_thread);
  order = outer;
}

void lt_cpu_loop_parallel(const lt_cpu_region *region) {
  int width = lt_cpu_parallel_width(lt_cpu_pending.threads);
  if (width == 1 && lt_cpu_may_be_virtual()) {
    lt_cpu_parallel(region);
    return;
  }
  atomic_uchar loops_finished[width];
  for (int i = 0; i < width; i++) atomic_init(&loops_finished[i], 0);
  uintptr_t captures[] = {(uintptr_t)region, (uintptr_t)loops_finished};
  lt_cpu_parallel(&(lt_cpu_region){region->ident, (lt_microtask *)(void *)run_member, captures,
                                   LT_COUNT_OF(captures)});
}

static bool is_in_body_loop(void) { return order.loop_depth && order.loop_depth == depth(); }

static void await_turn(const lt_ident *ident) {
  if (order.team_depth != order.loop_depth || order.is_chunked) {
    __kmpc_error(ident, LT_SEVERITY_FATAL,
                 "an ordered Fortran loop needs a Fortran parallel region and no chunk size");
    return;
  }
  int own = omp_get_thread_num();
  unsigned char unfinished = order.loops_finished[own];
  for (int lower = 0; lower < own; lower++)
    for (lt_backoff backoff = {0}; order.loops_finished[lower] == unfinished;)
      lt_backoff_wait(&backoff);
  order.has_turn = true;
}

void lt_cpu_ordered_begin(const lt_ident *ident, int32_t thread) {
  if (lt_cpu_is_serial()) return;
  if (!is_in_body_loop()) __kmpc_ordered(ident, thread);
  else if (!order.has_turn) await_turn(ident);
}

void lt_cpu_ordered_end(const lt_ident *ident, int32_t thread) {
  if (!lt_cpu_is_serial() && !is_in_body_loop()) __kmpc_end_ordered(ident, thread);
}
