#include "host/libomp/kernels/imports.h"

#include "host/libomp/kernels/context.h"
#include "host/libomp/kernels/overrides.h"

#include <string.h>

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
  void *routine = lt_cpu_override(import->name);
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
