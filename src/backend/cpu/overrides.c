#include "backend/cpu/overrides.h"

#include "backend/cpu/body_loop.h"
#include "backend/cpu/loop.h"
#include "backend/cpu/teams.h"

#include <string.h>

// Each routine here has the signature of the libomp routine that it stands in for.
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { REDUCE_NOW = 1 }; // tells compiled code to combine its values and then end the reduction

static void fork_call(const lt_ident *ident, int32_t count, lt_microtask *microtask, ...) {
  va_list captures;
  va_start(captures, microtask);
  lt_cpu_region_collect((lt_cpu_region){ident, microtask, NULL, (size_t)count}, captures,
                        lt_cpu_parallel);
  va_end(captures);
}

static void fork_call_if(const lt_ident *ident, int32_t count, lt_microtask *microtask,
                         int32_t condition, void *captures) {
  uintptr_t capture = (uintptr_t)captures;
  if (!condition) lt_cpu_pending = (lt_cpu_clauses){.threads = 1};
  lt_cpu_parallel(&(lt_cpu_region){ident, microtask, &capture, captures != NULL});
}

static void fork_teams(const lt_ident *ident, int32_t count, lt_microtask *microtask, ...) {
  va_list captures;
  va_start(captures, microtask);
  lt_cpu_region_collect((lt_cpu_region){ident, microtask, NULL, (size_t)count}, captures,
                        lt_cpu_teams);
  va_end(captures);
}

// `parallel if(false)`, whose other clauses were passed all the same.
static void serialized_parallel(const lt_ident *ident, int32_t thread) {
  lt_cpu_pending = (lt_cpu_clauses){0};
  __kmpc_serialized_parallel(ident, thread);
}

static void push_num_threads(const lt_ident *ident, int32_t thread, int32_t count) {
  lt_cpu_pending.threads = count;
}

static void push_num_threads_strict(const lt_ident *ident, int32_t thread, int32_t count,
                                    int severity, const char *message) {
  lt_cpu_pending.threads = count;
  lt_cpu_pending.strict_severity = severity ? severity : LT_SEVERITY_FATAL;
  lt_cpu_pending.strict_message = message;
}

static void push_proc_bind(const lt_ident *ident, int32_t thread, int32_t policy) {
  lt_cpu_pending.binding = policy;
}

static void push_num_teams(const lt_ident *ident, int32_t thread, int32_t teams, int32_t limit) {
  lt_cpu_pending.teams = teams;
  lt_cpu_pending.teams_thread_limit = limit;
}

static void push_num_teams_between(const lt_ident *ident, int32_t thread, int32_t least,
                                   int32_t most, int32_t limit) {
  int cores = omp_get_max_threads();
  push_num_teams(ident, thread, least ? LT_MAX(least, LT_MIN(most, cores)) : most, limit);
}

#define REDUCE(form)                                                                               \
  static int32_t form(const lt_ident *ident, int32_t thread, int32_t count, size_t size,           \
                      void *values, void *combine, void *lock) {                                   \
    if (lt_cpu_league_reduce_begin()) return REDUCE_NOW;                                           \
    int32_t method = __kmpc_##form(ident, thread, count, size, values, combine, lock);             \
    if (method == REDUCE_NOW) lt_cpu_league_reduce_in_team();                                      \
    return method;                                                                                 \
  }                                                                                                \
  static void end_##form(const lt_ident *ident, int32_t thread, void *lock) {                      \
    if (!lt_cpu_league_reduce_end()) __kmpc_end_##form(ident, thread, lock);                       \
  }
REDUCE(reduce)
REDUCE(reduce_nowait)

static int in_parallel(void) { return lt_cpu_active_level() > 0; }

// Levels that libomp does not have on this thread were regions of one thread.
static int at_level(int level, int (*ask)(int), int for_one_thread) {
  if (level < 0 || level > lt_cpu_level()) return -1;
  int real_level = level + lt_cpu_here.hidden_levels;
  return level == 0 || real_level <= 0 ? for_one_thread : ask(real_level);
}

static int ancestor_thread(int level) { return at_level(level, omp_get_ancestor_thread_num, 0); }
static int team_size(int level) { return at_level(level, omp_get_team_size, 1); }
static int team_number(void) { return lt_cpu_here.team; }
static void *team_memory(void) { return lt_cpu_here.team_memory; }
static int is_initial_device(void) { return 0; }

// A thread that the kernel made with pthread_create has no context.
static lt_cpu_device *own_device(void) {
  static lt_cpu_device none = {.place = {-1, NULL}};
  return lt_cpu_here.device ? lt_cpu_here.device : &none;
}

static int thread_limit(void) {
  return lt_cpu_here.device ? lt_cpu_here.thread_limit : omp_get_thread_limit();
}

static int device_number(void) { return own_device()->place.number; }
static int device_count(void) {
  return lt_cpu_here.device ? *own_device()->place.device_count : -1;
}
static int max_teams(void) { return own_device()->teams; }
static int teams_thread_limit(void) { return own_device()->teams_thread_limit; }

static void set_num_teams(int count) {
  if (count > 0) own_device()->teams = count;
}

static void set_teams_thread_limit(int limit) {
  if (limit > 0) own_device()->teams_thread_limit = limit;
}

static int fortran_ancestor_thread(const int *level) { return ancestor_thread(*level); }
static int fortran_team_size(const int *level) { return team_size(*level); }
static void fortran_set_num_teams(const int *count) { set_num_teams(*count); }
static void fortran_set_teams_thread_limit(const int *limit) { set_teams_thread_limit(*limit); }

static const struct {
  const char *name;
  void *routine;
} overrides[] = {
    {"__kmpc_fork_call", (void *)fork_call},
    {"__kmpc_fork_call_if", (void *)fork_call_if},
    {"__kmpc_fork_teams", (void *)fork_teams},
    {"__kmpc_serialized_parallel", (void *)serialized_parallel},
    {"__kmpc_push_num_threads", (void *)push_num_threads},
    {"__kmpc_push_num_threads_strict", (void *)push_num_threads_strict},
    {"__kmpc_push_proc_bind", (void *)push_proc_bind},
    {"__kmpc_push_num_teams", (void *)push_num_teams},
    {"__kmpc_push_num_teams_51", (void *)push_num_teams_between},
    {"__kmpc_for_static_init_4", (void *)lt_cpu_static_init_4},
    {"__kmpc_for_static_init_4u", (void *)lt_cpu_static_init_4u},
    {"__kmpc_for_static_init_8", (void *)lt_cpu_static_init_8},
    {"__kmpc_for_static_init_8u", (void *)lt_cpu_static_init_8u},
    {"__kmpc_for_static_fini", (void *)lt_cpu_static_fini},
    {"__kmpc_reduce", (void *)reduce},
    {"__kmpc_end_reduce", (void *)end_reduce},
    {"__kmpc_reduce_nowait", (void *)reduce_nowait},
    {"__kmpc_end_reduce_nowait", (void *)end_reduce_nowait},
    {"__kmpc_ordered", (void *)lt_cpu_ordered_begin},
    {"__kmpc_end_ordered", (void *)lt_cpu_ordered_end},
    {"llvm_omp_target_dynamic_shared_alloc", (void *)team_memory},
    {"omp_get_level", (void *)lt_cpu_level},
    {"omp_get_active_level", (void *)lt_cpu_active_level},
    {"omp_in_parallel", (void *)in_parallel},
    {"omp_get_ancestor_thread_num", (void *)ancestor_thread},
    {"omp_get_team_size", (void *)team_size},
    {"omp_get_team_num", (void *)team_number},
    {"omp_get_num_teams", (void *)lt_cpu_team_count},
    {"omp_get_thread_limit", (void *)thread_limit},
    {"omp_is_initial_device", (void *)is_initial_device},
    {"omp_get_device_num", (void *)device_number},
    {"omp_get_num_devices", (void *)device_count},
    {"omp_get_initial_device", (void *)device_count},
    {"omp_get_max_teams", (void *)max_teams},
    {"omp_set_num_teams", (void *)set_num_teams},
    {"omp_get_teams_thread_limit", (void *)teams_thread_limit},
    {"omp_set_teams_thread_limit", (void *)set_teams_thread_limit},
    // Without omp_lib, Fortran adds an underscore and passes arguments by reference.
    {"omp_get_ancestor_thread_num_", (void *)fortran_ancestor_thread},
    {"omp_get_team_size_", (void *)fortran_team_size},
    {"omp_set_num_teams_", (void *)fortran_set_num_teams},
    {"omp_set_teams_thread_limit_", (void *)fortran_set_teams_thread_limit},
};

static void *find_override(const char *name, size_t length) {
  for (size_t i = 0; i < LT_COUNT_OF(overrides); i++)
    if (strncmp(name, overrides[i].name, length) == 0 && !overrides[i].name[length])
      return overrides[i].routine;
  return NULL;
}

void *lt_cpu_override(const char *name) {
  size_t length = strlen(name);
  void *routine = find_override(name, length);
  // A routine without arguments serves both languages.
  return !routine && length && name[length - 1] == '_' ? find_override(name, length - 1) : routine;
}
