#include "host/libomp/kernels/imports.h"

#include "backend/cpu/counterparts.h"
#include "host/libomp/kernels/body_loop.h"
#include "host/libomp/kernels/loop.h"
#include "host/libomp/kernels/reduction.h"

#include <stdarg.h>
#include <string.h>

// The *overrides* stand in for the routines of libomp that must answer differently inside a kernel,
// and have their signatures.
#pragma GCC diagnostic ignored "-Wunused-parameter"

static void fork_teams(const lt_ident *ident, int32_t count, lt_microtask *microtask, ...) {
  uintptr_t captures[count + 1];
  va_list given;
  va_start(given, microtask);
  for (int32_t i = 0; i < count; i++) captures[i] = va_arg(given, uintptr_t);
  va_end(given);
  lt_cpu_teams(&(lt_cpu_region){ident, microtask, captures, (size_t)count});
}

static void fork_call_if(const lt_ident *ident, int32_t count, lt_microtask *microtask,
                         int32_t condition, void *captures) {
  uintptr_t capture = (uintptr_t)captures;
  if (!condition) lt_cpu_pending = (lt_cpu_clauses){.threads = 1};
  lt_cpu_parallel(&(lt_cpu_region){ident, microtask, &capture, captures != NULL});
}

static int32_t single(const lt_ident *ident, int32_t thread) {
  return lt_cpu_is_serial() || __kmpc_single(ident, thread);
}

static int32_t master(const lt_ident *ident, int32_t thread) {
  return lt_cpu_is_serial() || __kmpc_master(ident, thread);
}

static int32_t masked(const lt_ident *ident, int32_t thread, int32_t filter) {
  return lt_cpu_is_serial() ? filter == 0 : __kmpc_masked(ident, thread, filter);
}

#define DEFINE_END(name)                                                                           \
  static void name(const lt_ident *ident, int32_t thread) {                                        \
    if (!lt_cpu_is_serial()) __kmpc_##name(ident, thread);                                         \
  }
DEFINE_END(end_single)
DEFINE_END(end_master)
DEFINE_END(end_masked)
DEFINE_END(dispatch_deinit)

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
  int cores = lt_cpu_max_threads();
  push_num_teams(ident, thread, least ? LT_MAX(least, LT_MIN(most, cores)) : most, limit);
}

static int in_parallel(void) { return lt_cpu_active_level() > 0; }

// Levels that libomp does not have on this thread were regions of one thread.
static int at_level(int level, int (*ask)(int), int for_one_thread) {
  lt_cpu_materialize();
  if (level < 0 || level > lt_cpu_level()) return -1;
  int real_level = level + lt_cpu_here.hidden_levels;
  return level == 0 || real_level <= 0 ? for_one_thread : ask(real_level);
}

static int ancestor_thread(int level) { return at_level(level, omp_get_ancestor_thread_num, 0); }
static int team_size(int level) { return at_level(level, omp_get_team_size, 1); }
static int thread_number(void) {
  if (lt_cpu_is_serial()) return 0;
  return lt_cpu_note_threads_seen(), omp_get_thread_num();
}

static int thread_count(void) {
  if (lt_cpu_is_serial()) return 1;
  return lt_cpu_note_threads_seen(), omp_get_num_threads();
}

static int team_number(void) { return lt_cpu_note_teams_seen(), lt_cpu_here.team_number; }
static int team_count(void) { return lt_cpu_note_teams_seen(), lt_cpu_team_count(); }
static void *team_memory(void) { return lt_cpu_here.team_memory; }
static int is_initial_device(void) { return 0; }

// A thread that the kernel made itself has no context, but the code that asks tells its device.
// That is the caller of the override into which this is inlined.
LT_INLINE lt_cpu_device *own_device(void) {
  static const atomic_int unknown = -1;
  static lt_cpu_device none = {.place = {-1, &unknown}};
  lt_cpu_device *device = lt_cpu_self.device;
  if (!device) device = lt_cpu_device_of_code(__builtin_return_address(0));
  return device ? device : &none;
}

static int thread_limit(void) {
  lt_cpu_here.team.limit_is_open = false;
  return lt_cpu_self.device ? lt_cpu_here.team.thread_limit : omp_get_thread_limit();
}

static int device_number(void) { return own_device()->place.number; }
static int device_count(void) { return *own_device()->place.device_count; }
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

#define LOOP_OVERRIDES(suffix, ...)                                                                \
  {"__kmpc_for_static_init_" #suffix, (void *)lt_cpu_static_init_##suffix},                        \
      {"__kmpc_dispatch_init_" #suffix, (void *)lt_cpu_dispatch_init_##suffix},                    \
      {"__kmpc_dispatch_next_" #suffix, (void *)lt_cpu_dispatch_next_##suffix},                    \
      {"__kmpc_dispatch_fini_" #suffix, (void *)lt_cpu_dispatch_fini_##suffix},

static const struct {
  const char *name;
  void *routine;
} overrides[] = {
    {"__kmpc_fork_call", (void *)lt_cpu_fork_call},
    {"__kmpc_fork_call_if", (void *)fork_call_if},
    {"__kmpc_fork_teams", (void *)fork_teams},
    {"__kmpc_serialized_parallel", (void *)lt_cpu_serialized_begin},
    {"__kmpc_end_serialized_parallel", (void *)lt_cpu_serialized_end},
    {"__kmpc_push_num_threads", (void *)push_num_threads},
    {"__kmpc_push_num_threads_strict", (void *)push_num_threads_strict},
    {"__kmpc_push_proc_bind", (void *)push_proc_bind},
    {"__kmpc_push_num_teams", (void *)push_num_teams},
    {"__kmpc_push_num_teams_51", (void *)push_num_teams_between},
    LT_FOR_EACH_LOOP_TYPE(LOOP_OVERRIDES) //
    {"__kmpc_for_static_fini", (void *)lt_cpu_static_fini},
    {"__kmpc_dispatch_deinit", (void *)dispatch_deinit},
    {"__kmpc_reduce", (void *)lt_cpu_reduce},
    {"__kmpc_end_reduce", (void *)lt_cpu_end_reduce},
    {"__kmpc_reduce_nowait", (void *)lt_cpu_reduce_nowait},
    {"__kmpc_end_reduce_nowait", (void *)lt_cpu_end_reduce_nowait},
    {"__kmpc_barrier", (void *)lt_cpu_barrier},
    {"__kmpc_single", (void *)single},
    {"__kmpc_end_single", (void *)end_single},
    {"__kmpc_master", (void *)master},
    {"__kmpc_end_master", (void *)end_master},
    {"__kmpc_masked", (void *)masked},
    {"__kmpc_end_masked", (void *)end_masked},
    {"__kmpc_ordered", (void *)lt_cpu_ordered_begin},
    {"__kmpc_end_ordered", (void *)lt_cpu_ordered_end},
    {"llvm_omp_target_dynamic_shared_alloc", (void *)team_memory},
    {"omp_get_thread_num", (void *)thread_number},
    {"omp_get_num_threads", (void *)thread_count},
    {"omp_get_max_threads", (void *)lt_cpu_max_threads},
    {"omp_get_level", (void *)lt_cpu_level},
    {"omp_get_active_level", (void *)lt_cpu_active_level},
    {"omp_in_parallel", (void *)in_parallel},
    {"omp_get_ancestor_thread_num", (void *)ancestor_thread},
    {"omp_get_team_size", (void *)team_size},
    {"omp_get_team_num", (void *)team_number},
    {"omp_get_num_teams", (void *)team_count},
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

// Null to leave the import with libomp.
static void *override_for(const char *name) {
  size_t length = strlen(name);
  void *routine = find_override(name, length);
  // A routine without arguments serves both languages.
  return !routine && length && name[length - 1] == '_' ? find_override(name, length - 1) : routine;
}

// A routine of libomp that has no override is reached through a forwarder, which materializes the
// caller's regions first. None of them takes a floating-point argument, or more than twelve.
#define PARAMETERS                                                                                 \
  uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g,       \
      uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k, uintptr_t l
typedef uintptr_t any_routine(PARAMETERS);

#define EIGHT(X, high)                                                                             \
  X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)
#define FOR_EACH_FORWARDER(X)                                                                      \
  EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05)

static any_routine *_Atomic targets[6 * 8];

#define DEFINE_FORWARDER(octal)                                                                    \
  static uintptr_t forward_##octal(PARAMETERS) {                                                   \
    lt_cpu_materialize();                                                                          \
    return targets[octal](a, b, c, d, e, f, g, h, i, j, k, l);                                     \
  }
FOR_EACH_FORWARDER(DEFINE_FORWARDER)

#define NAME_FORWARDER(octal) forward_##octal,
static any_routine *const forwarders[] = {FOR_EACH_FORWARDER(NAME_FORWARDER)};

// Null when all are taken.
static void *forwarder_to(any_routine *target) {
  for (size_t i = 0; i < LT_COUNT_OF(targets); i++) {
    any_routine *taken = NULL;
    if (atomic_compare_exchange_strong(&targets[i], &taken, target) || taken == target)
      return (void *)forwarders[i];
  }
  return NULL;
}

static bool mentions_any(const char *name, const char *const *words) {
  while (*words && !strstr(name, *words)) words++;
  return *words != NULL;
}

static bool starts_with_any(const char *name, const char *const *words) {
  while (*words && strncmp(name, *words, strlen(*words)) != 0) words++;
  return *words != NULL;
}

static unsigned needs_of_openmp(const char *name) {
  static const struct {
    unsigned needs;
    const char *words[7];
  } signs[] = {{LT_CPU_NEEDS_OWN_TASK, {"task", "wait_deps"}},
               {LT_CPU_MAKES_TASKS, {"task_alloc"}},
               {LT_CPU_NEEDS_ALL_ICVS,
                {"_set_", "schedule", "dispatch", "default_device", "alloc", "display"}},
               {LT_CPU_NEEDS_GRID, {"__kmpc_target_init"}},
               {LT_CPU_ASKS_THREADS,
                {"omp_get_thread_", "omp_get_num_threads", "omp_get_team_size", "_strict"}},
               {LT_CPU_HAS_DYNAMIC_LOOPS, {"__kmpc_dispatch_init"}},
               {LT_CPU_FORKS, {"__kmpc_fork_", "__kmpc_parallel_", "__kmpc_distribute_"}}};
  unsigned needs = LT_CPU_NEEDS_INITIAL_THREAD;
  for (size_t i = 0; i < LT_COUNT_OF(signs); i++)
    if (mentions_any(name, signs[i].words)) needs |= signs[i].needs;
  return needs;
}

// These do the same in any region.
static bool ignores_regions(const char *name) {
  static const char *const words[] = {
      "global_thread_num", "critical",          "_lock",         "_flush", "_atomic_",
      "omp_get_wti",       "omp_get_num_procs", "threadprivate", NULL};
  return mentions_any(name, words);
}

// Another library may do anything with libomp.
enum {
  NEEDS_OF_LIBRARY = LT_CPU_NEEDS_INITIAL_THREAD | LT_CPU_NEEDS_ALL_ICVS | LT_CPU_CALLS_LIBRARIES |
                     LT_CPU_ASKS_THREADS
};

typedef struct {
  const lt_object *image;
  lt_object libomp, lighter;
  unsigned needs;
} binding;

// An image that was linked without -lm names no library for those functions.
static bool is_harmless(const char *name, uintptr_t target) {
  static const char *const of_sanitizers[] = {"__asan_", "__tsan_",      "__ubsan_",
                                              "__msan_", "__sanitizer_", NULL};
  lt_object provider;
  if (starts_with_any(name, of_sanitizers)) return true;
  const char *slash = lt_object_containing(target, &provider) ? strrchr(provider.path, '/') : NULL;
  return slash && lt_is_system_library(slash + 1);
}

static void bind_import(const lt_import *import, void *argument) {
  binding *state = argument;
  uintptr_t slot = state->image->bias + import->slot, target = 0;
  bool is_openmp = lt_is_openmp_routine(import->name);
  if (import->is_linked) state->needs |= NEEDS_OF_LIBRARY | LT_CPU_NEEDS_OWN_TASK;
  if (import->is_system || (import->is_weak && !is_openmp)) return;
  bool is_writable = lt_object_holds(state->image, slot, sizeof target, PF_W);
  if (is_writable) memcpy(&target, (void *)slot, sizeof target);
  if (!is_openmp) {
    if (!is_harmless(import->name, target)) state->needs |= NEEDS_OF_LIBRARY;
    return;
  }
  state->needs |= needs_of_openmp(import->name);
  void *routine = override_for(import->name);
  // libomp's names for dependences may lead to the hooks of ../nowait.
  bool is_own = lt_object_holds(&state->lighter, target, 1, 0);
  if (!routine && (ignores_regions(import->name) || (is_own && !strstr(import->name, "_deps"))))
    return;
  if (!routine && (is_own || lt_object_holds(&state->libomp, target, 1, PF_X)))
    routine = forwarder_to((any_routine *)target);
  if (routine && is_writable) memcpy((void *)slot, (void *)&routine, sizeof routine);
  else state->needs |= NEEDS_OF_LIBRARY;
}

unsigned lt_cpu_imports_bind(const lt_shared_object *shared, const lt_object *object) {
  binding state = {.image = object};
  if (!lt_libomp_is_loaded()) return 0;
  lt_object_containing((uintptr_t)__kmpc_get_target_offload, &state.libomp);
  lt_object_containing((uintptr_t)forwarders, &state.lighter);
  lt_shared_object_imports(shared, bind_import, &state);
  return state.needs;
}
