#include "backend/cpu/loop.h"

#include "backend/cpu/context.h"

// Any other static schedule, such as the one for simd, is a chunked one among threads.
enum { FOR = 34, DISTRIBUTE_CHUNKED = 91, DISTRIBUTE = 92, MODIFIERS = 3 << 29 };

// One sharer's part, in iterations counted from 0.
typedef struct {
  uint64_t first, count; // of its first chunk; a count of 0 means that it has none
  uint64_t stride;       // to its next chunk
  bool has_last;
} portion;

static portion divide(int32_t schedule, uint64_t iterations, int64_t chunk_clause) {
  assert(iterations > 0);
  int32_t kind = schedule & ~MODIFIERS;
  bool among_teams = kind == DISTRIBUTE || kind == DISTRIBUTE_CHUNKED;
  uint64_t sharers = (uint64_t)(among_teams ? lt_cpu_team_count() : omp_get_num_threads());
  uint64_t chunk = chunk_clause > 1 ? LT_MIN((uint64_t)chunk_clause, iterations) : 1;
  // For schedule(static, 1), clang runs one iteration and adds the stride, whatever the bounds say.
  bool steps_by_stride = !among_teams && kind != FOR && chunk == 1;
  if (sharers == 1 && !steps_by_stride) return (portion){0, iterations, iterations, true};
  uint64_t own = (uint64_t)(among_teams ? lt_cpu_here.team : omp_get_thread_num());
  if (kind == FOR || kind == DISTRIBUTE) {
    lt_cpu_span block = lt_cpu_block_of(iterations, sharers, own);
    return (portion){block.first, block.count, iterations, own + 1 == LT_MIN(sharers, iterations)};
  }
  uint64_t chunks = (iterations - 1) / chunk + 1;
  return (portion){own * chunk, own < chunks ? chunk : 0, chunk * LT_MIN(sharers, chunks),
                   own == (chunks - 1) % sharers};
}

// Unsigned arithmetic of the loop's width serves signed loops too.
#define DEFINE_STATIC_INIT(suffix, Index, Step, Unsigned)                                          \
  LT_CPU_STATIC_INIT(suffix, Index, Step) {                                                        \
    (void)ident, (void)thread;                                                                     \
    Unsigned from = (Unsigned)(*lower), to = (Unsigned)(*upper), by = (Unsigned)step;              \
    portion part = {0, 0, 1, false};                                                               \
    if (step > 0 ? *lower <= *upper : *lower >= *upper) {                                          \
      part = divide(schedule, (uint64_t)(step > 0 ? (to - from) / by : (from - to) / -by) + 1,     \
                    chunk);                                                                        \
      *lower = (Index)(part.count ? from + (Unsigned)part.first * by : to + by);                   \
      if (part.count) *upper = (Index)(from + (Unsigned)(part.first + part.count - 1) * by);       \
    }                                                                                              \
    *stride = (Step)((Unsigned)part.stride * by);                                                  \
    if (has_last) *has_last = part.has_last;                                                       \
  }
DEFINE_STATIC_INIT(4, int32_t, int32_t, uint32_t)
DEFINE_STATIC_INIT(4u, uint32_t, int32_t, uint32_t)
DEFINE_STATIC_INIT(8, int64_t, int64_t, uint64_t)
DEFINE_STATIC_INIT(8u, uint64_t, int64_t, uint64_t)

// libomp never saw the loop begin, so it must not see it end.
void lt_cpu_static_fini(const lt_ident *ident, int32_t thread) { (void)ident, (void)thread; }
