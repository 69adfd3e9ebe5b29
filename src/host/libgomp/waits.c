#include "host/libgomp/waits.h"

#include "base/hooks.h"
#include "host/libgomp/libgomp.h"
#include "host/libgomp/order.h"

#include <dlfcn.h>

// As many words as any of them takes, none of which is floating-point.
#define PARAMETERS                                                                                 \
  uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g,       \
      uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k

// clang-format off
#define BARRIERS(X)                                                                                \
  X(GOMP_taskwait) X(GOMP_taskgroup_end) X(GOMP_barrier) X(GOMP_barrier_cancel) X(GOMP_loop_end)   \
  X(GOMP_loop_end_cancel) X(GOMP_sections_end) X(GOMP_sections_end_cancel)                         \
  X(GOMP_single_copy_start) X(GOMP_workshare_task_reduction_unregister) X(GOMP_taskloop)           \
  X(GOMP_taskloop_ull)
// clang-format on

// A taskloop also waits for what its body has made.
#define DEFINE_WAIT(name)                                                                          \
  static uintptr_t (*real_##name)(PARAMETERS);                                                     \
  static uintptr_t seen_##name(PARAMETERS) {                                                       \
    lt_gomp_order_note_wait();                                                                     \
    uintptr_t result = real_##name(ARGUMENTS);                                                     \
    lt_gomp_order_note_wait();                                                                     \
    return result;                                                                                 \
  }
BARRIERS(DEFINE_WAIT)
LT_LIBGOMP_FORKS(DEFINE_WAIT)

#define DEFINE_DEPENDENT(name, list)                                                               \
  static uintptr_t (*real_##name)(PARAMETERS);                                                     \
  static uintptr_t seen_##name(PARAMETERS) {                                                       \
    lt_gomp_order_note_dependences((void *const *)(list));                                         \
    return real_##name(ARGUMENTS);                                                                 \
  }
DEFINE_DEPENDENT(GOMP_taskwait_depend, a)
DEFINE_DEPENDENT(GOMP_taskwait_depend_nowait, a)
DEFINE_DEPENDENT(GOMP_task, (g & LT_GOMP_HAS_DEPENDENCES) ? h : 0)

#define HOOK(name)                                                                                 \
  {#name, *(void **)&real_##name = dlsym(lt_libgomp.handle, #name), (void *)seen_##name},

typedef struct {
  const lt_hook *forks;
  size_t count;
  bool has_taskloop;
} survey;

static bool adopt(const lt_object *object, void *argument) {
  survey *state = argument;
  if (lt_object_is_image(object)) return true;
  lt_hooks_install(object, state->forks, state->count);
  state->has_taskloop |= lt_hooks_is_imported(object, "GOMP_taskloop");
  return true;
}

// Some forks are aliases, which only an object's own table tells apart. No program may rely on one
// as a wait. A taskloop may have begun already, and its end would not be seen.
static bool install(void) {
  const lt_hook waits[] = {BARRIERS(HOOK) HOOK(GOMP_taskwait_depend)
                               HOOK(GOMP_taskwait_depend_nowait) HOOK(GOMP_task)};
  const lt_hook forks[] = {LT_LIBGOMP_FORKS(HOOK)};
  survey state = {forks, LT_COUNT_OF(forks), false};
  bool was_bound;
  dlerror();
  lt_objects_visit(adopt, &state);
  return !state.has_taskloop &&
         lt_hooks_install_everywhere(waits, LT_COUNT_OF(waits), NULL, &was_bound);
}

bool lt_gomp_waits_are_seen(void) {
  static atomic_bool has_tried, are_seen;
  if (!has_tried && !atomic_exchange(&has_tried, true)) are_seen = install();
  return are_seen;
}
