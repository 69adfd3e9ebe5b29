// The part of LLVM's GPU device runtime that flang's CPU images call. Those images link against
// libomptarget, so the names must be exported; redirecting their imports would come too late.
#include "api/export.h"
#include "host/libomp/kernels/body_loop.h"
#include "runtime/dispatch.h"

#include <stdlib.h>

enum { RUN_THE_BODY = -1 };

// On a GPU these hold back all threads but one. Here a team begins and ends as one thread.
LT_EXPORT int32_t __kmpc_target_init(LT_UNUSED const void *kernel_environment,
                                     LT_UNUSED void *launch_environment) {
  return RUN_THE_BODY;
}

LT_EXPORT void __kmpc_target_deinit(void) {}

static void require_libomp(const lt_ident *ident) {
  if (LT_UNLIKELY(!lt_libomp_is_loaded()))
    lt_stop(lt_ident_site(ident), lt_fail("the kernel needs threads, but the program did not "
                                          "load libomp; link it with -fopenmp"));
}

// `threads` and `binding` are -1 without a clause. `wrapper` is for a GPU's waiting threads.
LT_EXPORT void __kmpc_parallel_60(const lt_ident *ident, LT_UNUSED int32_t thread,
                                  int32_t condition, int32_t threads, int32_t binding,
                                  lt_microtask *region, LT_UNUSED void *wrapper,
                                  const uintptr_t *captures, int64_t capture_count,
                                  int32_t is_strict) {
  static const uintptr_t no_captures[1];
  require_libomp(ident);
  if (binding > 0) lt_cpu_pending.binding = binding;
  if (threads > 0) lt_cpu_pending.threads = threads;
  if (is_strict) lt_cpu_pending.strict_severity = LT_SEVERITY_FATAL;
  if (!condition) lt_cpu_pending = (lt_cpu_clauses){.threads = 1};
  lt_cpu_loop_parallel(&(lt_cpu_region){ident, region, capture_count ? captures : no_captures,
                                        (size_t)capture_count});
}

LT_EXPORT void __kmpc_parallel_51(const lt_ident *ident, int32_t thread, int32_t condition,
                                  int32_t threads, int32_t binding, lt_microtask *region,
                                  void *wrapper, const uintptr_t *captures, int64_t capture_count) {
  __kmpc_parallel_60(ident, thread, condition, threads, binding, region, wrapper, captures,
                     capture_count, false);
}

#define COUNT(value) ((value) > 0 ? (uint64_t)(value) : 0)
#define RUN(Index, sharers, team_chunk, thread_chunk)                                              \
  lt_cpu_loop_run(&(lt_cpu_body_loop){ident, sharers, COUNT(iterations), COUNT(team_chunk),        \
                                      COUNT(thread_chunk)},                                        \
                  &(lt_cpu_body){body, captures, sizeof(Index) == sizeof(uint64_t)})

// `one_each` promises a thread for every iteration, which only a GPU's launch makes true.
#define DEFINE_LOOPS(suffix, Index)                                                                \
  LT_EXPORT void __kmpc_for_static_loop_##suffix(                                                  \
      const lt_ident *ident, void *body, void *captures, Index iterations,                         \
      LT_UNUSED Index threads, Index thread_chunk, LT_UNUSED uint8_t one_each) {                   \
    require_libomp(ident);                                                                         \
    RUN(Index, LT_LOOP_AMONG_THREADS, 0, thread_chunk);                                            \
  }                                                                                                \
  LT_EXPORT void __kmpc_distribute_static_loop_##suffix(                                           \
      const lt_ident *ident, void *body, void *captures, Index iterations, Index team_chunk,       \
      LT_UNUSED uint8_t one_each) {                                                                \
    RUN(Index, LT_LOOP_AMONG_TEAMS, team_chunk, 0);                                                \
  }                                                                                                \
  LT_EXPORT void __kmpc_distribute_for_static_loop_##suffix(                                       \
      const lt_ident *ident, void *body, void *captures, Index iterations,                         \
      LT_UNUSED Index threads, Index team_chunk, Index thread_chunk, LT_UNUSED uint8_t one_each) { \
    require_libomp(ident);                                                                         \
    RUN(Index, LT_LOOP_AMONG_ALL, team_chunk, thread_chunk);                                       \
  }
DEFINE_LOOPS(4, int32_t)
DEFINE_LOOPS(4u, uint32_t)
DEFINE_LOOPS(8, int64_t)
DEFINE_LOOPS(8u, uint64_t)

// The JIT puts these in place of the above; see base/loop_ranges.h.
LT_EXPORT void __kmpc_lighter_loop_begin(lt_cpu_loop_cursor *cursor, const lt_ident *ident,
                                         lt_loop_sharers sharers, uint64_t iterations,
                                         uint64_t team_chunk, uint64_t thread_chunk) {
  if (sharers != LT_LOOP_AMONG_TEAMS) require_libomp(ident);
  lt_cpu_loop_begin(&(lt_cpu_body_loop){ident, sharers, iterations, team_chunk, thread_chunk},
                    cursor);
}

LT_EXPORT lt_cpu_span __kmpc_lighter_loop_next(lt_cpu_loop_cursor *cursor) {
  return lt_cpu_loop_next(cursor);
}

// For a local variable that other threads may see. Compiled code does not check the result.
LT_EXPORT void *__kmpc_alloc_shared(size_t size) {
  void *storage = malloc(size ? size : 1);
  if (!storage)
    lt_stop(NULL, lt_fail("there is no memory for a kernel's variable of %zu bytes", size));
  return storage;
}

LT_EXPORT void __kmpc_free_shared(void *storage, LT_UNUSED size_t size) { free(storage); }
