// Teams, threads and loops for a twin, taken from the grid and not from its clauses.
#include "kernel.h"

#include <stdarg.h>
#include <string.h>

enum { STATIC_CHUNKED = 33, DISTRIBUTE_CHUNKED = 91, DISTRIBUTE = 92, SCHEDULE_KIND = 0xff };
enum { EXPLICIT_BARRIER = 0x20, BARRIER_KIND = 0x1e0 };

static int32_t zero_id;

static void gather(uintptr_t arguments[MOST_PARAMETERS], int32_t count, va_list given) {
  if (count > MOST_PARAMETERS - 2) kernel_fault();
  arguments[0] = arguments[1] = (uintptr_t)&zero_id;
  for (int i = 0; i < count; i++) arguments[2 + i] = va_arg(given, uintptr_t);
}

// The kernel has been entered once for each team already.
static void fork_teams(void *location, int32_t count, uintptr_t body, ...) {
  (void)location;
  uintptr_t arguments[MOST_PARAMETERS] = {0};
  va_list given;
  va_start(given, body);
  gather(arguments, count, given);
  va_end(given);
  kernel_call(body, arguments);
}

static void fork_threads(void *location, int32_t count, uintptr_t body, ...) {
  (void)location;
  uintptr_t arguments[MOST_PARAMETERS] = {0};
  va_list given;
  va_start(given, body);
  gather(arguments, count, given);
  va_end(given);
  uint32_t outer_thread = kernel.thread, outer_count = kernel.thread_count;
  uint32_t most = kernel.level++ ? 1 : kernel.thread_limit, asked = kernel.threads_asked;
  kernel.thread_count = asked && asked < most ? asked : most;
  kernel.threads_asked = 0;
  for (kernel.thread = 0; kernel.thread < kernel.thread_count; kernel.thread++)
    kernel_call(body, arguments);
  kernel.thread = outer_thread;
  kernel.thread_count = outer_count;
  kernel.level--;
}

static void ask_for_threads(void *location, int32_t id, uint32_t count) {
  (void)location, (void)id;
  kernel.threads_asked = count;
}

typedef struct {
  int64_t lower, upper, stride;
  bool has_last;
} share;

// clang makes every loop count up in steps of one, and trims the upper bound itself.
static share share_out(int32_t schedule, int64_t lower, int64_t upper, int64_t chunk) {
  int kind = schedule & SCHEDULE_KIND;
  bool by_teams = kind == DISTRIBUTE || kind == DISTRIBUTE_CHUNKED;
  int64_t me = by_teams ? kernel.team : kernel.thread, trips = upper - lower + 1;
  int64_t all = by_teams ? kernel.team_count : kernel.thread_count;
  bool is_chunked = kind == STATIC_CHUNKED || kind == DISTRIBUTE_CHUNKED;
  if (trips <= 0) return (share){lower, upper, 1, false};
  if (!is_chunked) chunk = (trips + all - 1) / all;
  int64_t first = lower + me * chunk, last = first + chunk - 1;
  if (first > upper) return (share){upper + 1, upper, chunk * all, false};
  return (share){first, !is_chunked && last > upper ? upper : last, chunk * all,
                 (trips - 1) / chunk % all == me};
}

#define DEFINE_LOOP(name, type)                                                                    \
  static void name(void *location, int32_t id, int32_t schedule, int32_t *has_last, type *lower,   \
                   type *upper, type *stride, type step, type chunk) {                             \
    (void)location, (void)id, (void)step;                                                          \
    share mine = share_out(schedule, (int64_t)*lower, (int64_t)*upper, (int64_t)chunk);            \
    *lower = (type)mine.lower, *upper = (type)mine.upper, *stride = (type)mine.stride;             \
    *has_last = mine.has_last;                                                                     \
  }
DEFINE_LOOP(loop_4, int32_t)
DEFINE_LOOP(loop_4u, uint32_t)
DEFINE_LOOP(loop_8, int64_t)

// Threads that take turns cannot meet. That is harmless only at the end of a construct.
static void barrier(const int32_t *location) {
  if ((location[1] & BARRIER_KIND) != EXPLICIT_BARRIER || kernel.thread_count == 1) return;
  core_reject("a twin cannot wait at a barrier");
  kernel_fault();
}

static int32_t is_first_thread(void) { return kernel.thread == 0; }
static int32_t combine_in_place(void) { return 1; }
static int32_t nothing(void) { return 0; }

static const import imports[] = {
    IMPORT("__kmpc_fork_teams", fork_teams),
    IMPORT("__kmpc_fork_call", fork_threads),
    IMPORT("__kmpc_push_num_threads", ask_for_threads),
    IMPORT("__kmpc_for_static_init_4", loop_4),
    IMPORT("__kmpc_for_static_init_4u", loop_4u),
    IMPORT("__kmpc_for_static_init_8", loop_8),
    IMPORT("__kmpc_for_static_init_8u", loop_8),
    IMPORT("__kmpc_barrier", barrier),
    IMPORT("__kmpc_master", is_first_thread),
    IMPORT("__kmpc_single", is_first_thread),
    IMPORT("__kmpc_reduce", combine_in_place),
    IMPORT("__kmpc_reduce_nowait", combine_in_place),
    IMPORT("__kmpc_global_thread_num", nothing),
    IMPORT("__kmpc_push_num_teams", nothing),
    IMPORT("__kmpc_set_thread_limit", nothing),
    IMPORT("__kmpc_for_static_fini", nothing),
    IMPORT("__kmpc_critical", nothing),
    IMPORT("__kmpc_end_critical", nothing),
    IMPORT("__kmpc_end_master", nothing),
    IMPORT("__kmpc_end_single", nothing),
    IMPORT("__kmpc_end_reduce", nothing),
    IMPORT("__kmpc_end_reduce_nowait", nothing),
};

void *parallel_import_named(const char *name) {
  for (size_t i = 0; i < sizeof imports / sizeof *imports; i++)
    if (strcmp(imports[i].name, name) == 0) return (void *)imports[i].function;
  return NULL;
}
