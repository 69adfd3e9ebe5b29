#include "host/libomp/kernels/loop.h"

#include "host/libomp/kernels/league.h"
#include "host/libomp/kernels/parallel.h"

// Any other static schedule, such as the one for simd, is a chunked one among threads.
enum { FOR = 34, DISTRIBUTE_CHUNKED = 91, DISTRIBUTE = 92, MODIFIERS = 3 << 29 };

// One sharer's part, in iterations counted from 0.
typedef struct {
  uint64_t first, count; // of its first chunk; a count of 0 means that it has none
  uint64_t stride;       // to its next chunk
  bool has_last;
} portion;

static bool is_among_teams(int32_t kind) {
  return kind == DISTRIBUTE || kind == DISTRIBUTE_CHUNKED;
}

// In `distribute parallel for schedule(static, 1)`, clang runs one iteration and adds the stride,
// whatever the bounds say. Chunks of one iteration are right for the other loops too, only slower.
static bool may_step_by_stride(int32_t kind, int64_t chunk, uint64_t lower, uint64_t upper) {
  const lt_cpu_innermost *region = &lt_cpu_here.team.region;
  return kind != FOR && chunk <= 1 && !is_among_teams(kind) &&
         (!(region->flags & LT_CPU_KNOWS_BOUNDS) || !lt_cpu_is_serial() ||
          region->bounds == lt_cpu_bounds(lower, upper));
}

LT_INLINE portion divide(int32_t kind, uint64_t iterations, int64_t chunk_clause, uint64_t lower,
                         uint64_t upper) {
  assert(iterations > 0);
  bool among_teams = is_among_teams(kind);
  uint64_t chunk = chunk_clause > 1 ? LT_MIN((uint64_t)chunk_clause, iterations) : 1;
  if (kind == DISTRIBUTE_CHUNKED) lt_cpu_league_fit_chunks((iterations - 1) / chunk + 1);
  uint64_t sharers = (uint64_t)(among_teams ? lt_cpu_team_count() : lt_cpu_thread_count());
  if (sharers == 1 && !may_step_by_stride(kind, chunk_clause, lower, upper))
    return (portion){0, iterations, iterations, true};
  uint64_t own = (uint64_t)(among_teams ? lt_cpu_here.team_number : lt_cpu_thread_number());
  if (kind == FOR || kind == DISTRIBUTE) {
    lt_cpu_span block = lt_cpu_block_of(iterations, sharers, own);
    return (portion){block.first, block.count, iterations, own + 1 == LT_MIN(sharers, iterations)};
  }
  uint64_t chunks = (iterations - 1) / chunk + 1;
  return (portion){own * chunk, own < chunks ? chunk : 0, chunk * LT_MIN(sharers, chunks),
                   own == (chunks - 1) % sharers};
}

static void note_loop(void) {
  if (lt_cpu_is_in_initial_region()) lt_cpu_here.team.is_in_loop = true;
}

LT_INLINE lt_cpu_span own_block(uint64_t iterations) {
  lt_cpu_span block =
      lt_cpu_block_of(iterations, (uint64_t)lt_cpu_team_count(), (uint64_t)lt_cpu_here.team_number);
  lt_cpu_here.team.is_in_loop = true;
  lt_cpu_here.team.only_iteration = block.count == 1 ? block.first + 1 : 0;
  return block;
}

// Unsigned arithmetic of the loop's width serves signed loops too.
#define DEFINE_STATIC_INIT(suffix, Index, Step, Unsigned)                                          \
  static LT_NOINLINE LT_CPU_STATIC_INIT(any_##suffix, Index, Step) {                               \
    (void)ident, (void)thread;                                                                     \
    Unsigned from = (Unsigned)(*lower), to = (Unsigned)(*upper), by = (Unsigned)step;              \
    int32_t kind = schedule & ~MODIFIERS;                                                          \
    portion part = {0, 0, 1, false};                                                               \
    note_loop();                                                                                   \
    if (step > 0 ? *lower <= *upper : *lower >= *upper) {                                          \
      Unsigned steps = step == 1 ? to - from : step > 0 ? (to - from) / by : (from - to) / -by;    \
      part = divide(kind, (uint64_t)steps + 1, chunk, from, to);                                   \
      *lower = (Index)(part.count ? from + (Unsigned)part.first * by : to + by);                   \
      if (part.count) *upper = (Index)(from + (Unsigned)(part.first + part.count - 1) * by);       \
    }                                                                                              \
    *stride = (Step)((Unsigned)part.stride * by);                                                  \
    if (has_last) *has_last = part.has_last;                                                       \
  }                                                                                                \
  static LT_NOINLINE void distribute_##suffix(int32_t *has_last, Index *lower, Index *upper,       \
                                              Unsigned count) {                                    \
    lt_cpu_span block = own_block(count);                                                          \
    Unsigned from = (Unsigned)(*lower) + (Unsigned)block.first;                                    \
    *lower = (Index)from;                                                                          \
    *upper = (Index)(from + (Unsigned)block.count - 1);                                            \
    *has_last = block.first + block.count == count;                                                \
  }                                                                                                \
  /* Small teams spend their time in the first two cases. */                                       \
  LT_CPU_STATIC_INIT(suffix, Index, Step) {                                                        \
    Unsigned count = (Unsigned)(*upper) - (Unsigned)(*lower) + 1;                                  \
    bool is_plain = step == 1 && *lower <= *upper && count && has_last;                            \
    *stride = (Step)count;                                                                         \
    if (is_plain && schedule == FOR && lt_cpu_here.team.region.virtual_levels) *has_last = true;   \
    else if (is_plain && schedule == DISTRIBUTE && count >= (Unsigned)lt_cpu_team_count())         \
      distribute_##suffix(has_last, lower, upper, count);                                          \
    else                                                                                           \
      lt_cpu_static_init_any_##suffix(ident, thread, schedule, has_last, lower, upper, stride,     \
                                      step, chunk);                                                \
  }
LT_FOR_EACH_LOOP_TYPE(DEFINE_STATIC_INIT)

// libomp never saw the loop begin, so it must not see it end.
void lt_cpu_static_fini(const lt_ident *ident, int32_t thread) {
  (void)thread;
  if (ident && (ident->flags & LT_IDENT_DISTRIBUTE) && lt_cpu_is_in_initial_region())
    lt_cpu_here.team.is_in_loop = false;
}

// A thread that is alone takes the whole loop as its first chunk, right after it has begun it.
static LT_THREAD_LOCAL struct {
  uint64_t lower, upper;
  int64_t step; // 0 once it is taken
} whole_loop;

#define DEFINE_DISPATCH(suffix, Index, Step, Unsigned)                                             \
  LT_CPU_DISPATCH_INIT(suffix, Index, Step) {                                                      \
    note_loop();                                                                                   \
    if (!lt_cpu_is_serial()) {                                                                     \
      __kmpc_dispatch_init_##suffix(ident, thread, schedule, lower, upper, step, chunk);           \
      return;                                                                                      \
    }                                                                                              \
    whole_loop.lower = (Unsigned)lower;                                                            \
    whole_loop.upper = (Unsigned)upper;                                                            \
    whole_loop.step = (step > 0 ? lower <= upper : lower >= upper) ? step : 0;                     \
  }                                                                                                \
  LT_CPU_DISPATCH_NEXT(suffix, Index, Step) {                                                      \
    if (!lt_cpu_is_serial())                                                                       \
      return __kmpc_dispatch_next_##suffix(ident, thread, has_last, lower, upper, stride);         \
    if (!whole_loop.step) return false;                                                            \
    *lower = (Index)whole_loop.lower;                                                              \
    *upper = (Index)whole_loop.upper;                                                              \
    if (stride) *stride = (Step)whole_loop.step;                                                   \
    if (has_last) *has_last = true;                                                                \
    whole_loop.step = 0;                                                                           \
    return true;                                                                                   \
  }                                                                                                \
  void lt_cpu_dispatch_fini_##suffix(const lt_ident *ident, int32_t thread) {                      \
    if (!lt_cpu_is_serial()) __kmpc_dispatch_fini_##suffix(ident, thread);                         \
  }
LT_FOR_EACH_LOOP_TYPE(DEFINE_DISPATCH)
