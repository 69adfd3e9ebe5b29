#include "host/libomp/nowait/order.h"

#include "base/backoff.h"
#include "base/hooks.h"
#include "base/mutex.h"

#include <string.h>
#include <unistd.h>

// A kernel that takes longer may be waiting for the host, and ends the tracing.
enum { PATIENCE_MS = 2000 };
enum { WINDOW = 64, MOST_DEPENDENCES = 32, ROUTINE_SLOTS = 4096, TRACES_OF_A_ROUTINE = 16 };

typedef struct {
  uint64_t trace; // 0 once it may have been waited for
  const void *creator;
  pid_t thread;
  int taskgroup_depth;
  uint64_t predecessors; // a bit for each place in the window, whether direct or not
  size_t dependence_count;
  lt_dependence dependences[MOST_DEPENDENCES];
  atomic_bool has_ended;
} pending_task;

bool lt_order_is_traced;

static struct {
  lt_mutex lock;
  uint64_t last;
  pending_task window[WINDOW];
  uint8_t traces_of_routine[ROUTINE_SLOTS];
  atomic_bool has_given_up;
} order;

static LT_THREAD_LOCAL struct {
  uint64_t running;
  int single_level;  // of the `single` or `masked` that this thread is in
  bool has_pending;  // perhaps
  bool has_untraced; // which may hold up the next task for any time
} self;

static bool conflicts(const pending_task *task, const lt_dependence *list, size_t count) {
  for (const lt_dependence *one = list; one < list + count; one++)
    for (size_t i = 0; i < task->dependence_count; i++) {
      const lt_dependence *other = &task->dependences[i];
      bool go_together =
          one->kinds == other->kinds && (one->kinds == LT_IN || one->kinds == LT_INOUTSET);
      if (lt_is_on_all_memory(one) || lt_is_on_all_memory(other) ||
          (one->address == other->address && !go_together))
        return true;
    }
  return false;
}

static uint64_t find_predecessors(const lt_dependence *list, size_t count) {
  uint64_t found = 0;
  for (size_t i = 0; i < WINDOW; i++) {
    const pending_task *task = &order.window[i];
    if (task->trace && task->creator == &self && conflicts(task, list, count))
      found |= (uint64_t)1 << i | task->predecessors;
  }
  return found;
}

static void drop(uint64_t places) {
  for (size_t i = 0; i < WINDOW; i++) {
    order.window[i].predecessors &= ~places;
    if (places >> i & 1) order.window[i].trace = 0;
  }
}

void lt_order_note_dependences(const lt_dependence *list, size_t count) {
  if (!self.has_pending) return;
  lt_mutex_lock(&order.lock);
  drop(find_predecessors(list, count));
  lt_mutex_unlock(&order.lock);
}

void lt_order_note_wait(int least_taskgroup_depth) {
  if (!least_taskgroup_depth) self.has_untraced = false;
  if (!self.has_pending) return;
  uint64_t places = 0;
  lt_mutex_lock(&order.lock);
  for (size_t i = 0; i < WINDOW; i++) {
    const pending_task *task = &order.window[i];
    if (task->trace && task->creator == &self && task->taskgroup_depth >= least_taskgroup_depth)
      places |= (uint64_t)1 << i | task->predecessors;
  }
  drop(places);
  lt_mutex_unlock(&order.lock);
  self.has_pending = least_taskgroup_depth > 0;
}

void lt_order_note_made(lt_target_task *task, bool is_gated, const lt_dependence *list,
                        size_t count) {
  uint8_t *traces = &order.traces_of_routine[(uintptr_t)task->routine / 16 % ROUTINE_SLOTS];
  bool can_trace = !is_gated && !self.has_untraced && !order.has_given_up &&
                   count <= MOST_DEPENDENCES && omp_get_level() == self.single_level &&
                   !omp_in_explicit_task();
  lt_mutex_lock(&order.lock);
  if (can_trace && *traces < TRACES_OF_A_ROUTINE) {
    ++*traces;
    task->trace = ++order.last;
    pending_task *added = &order.window[task->trace % WINDOW];
    drop((uint64_t)1 << task->trace % WINDOW);
    added->predecessors = find_predecessors(list, count);
    added->trace = task->trace;
    added->creator = &self;
    added->thread = gettid();
    added->taskgroup_depth = task->taskgroup_depth;
    added->dependence_count = count;
    added->has_ended = false;
    if (count) memcpy(added->dependences, list, count * sizeof *list);
    self.has_pending = true;
  } else {
    // Others may come to follow them through this one.
    drop(find_predecessors(list, count));
    self.has_untraced = true;
  }
  lt_mutex_unlock(&order.lock);
}

void lt_order_await(uint64_t trace) {
  for (lt_backoff backoff = {0}; !order.window[trace % WINDOW].has_ended && !order.has_given_up;
       lt_backoff_wait(&backoff))
    if (lt_backoff_exceeds(&backoff, PATIENCE_MS)) order.has_given_up = true;
}

void lt_order_note_running(uint64_t trace) {
  if (!trace) order.window[self.running % WINDOW].has_ended = true;
  self.running = trace;
}

uint64_t lt_order_current(void) { return self.running; }

pid_t lt_order_creator_of(uint64_t trace) { return order.window[trace % WINDOW].thread; }

lt_task_order lt_order_of(uint64_t trace) {
  lt_mutex_lock(&order.lock);
  const pending_task *task = &order.window[trace % WINDOW];
  const pending_task *own = &order.window[self.running % WINDOW];
  bool is_sibling =
      self.running > trace && own->trace == self.running && own->creator == task->creator;
  bool is_unordered = self.running ? is_sibling && !(own->predecessors >> trace % WINDOW & 1)
                                   : task->creator == &self;
  bool is_pending = task->trace == trace;
  lt_mutex_unlock(&order.lock);
  return !is_pending ? LT_TASK_AWAITED : is_unordered ? LT_TASK_UNORDERED : LT_TASK_PERHAPS_ORDERED;
}

// The routines down to the table of hooks stand in for libomp's.

static int32_t enter_if(int32_t is_chosen) {
  if (is_chosen) self.single_level = omp_get_level();
  return is_chosen;
}

// The end of the parallel region may follow, which is a wait that cannot be seen.
static void leave(void) {
  if (self.single_level) lt_order_note_wait(0);
  self.single_level = 0;
}

static int32_t single(const lt_ident *ident, int32_t thread) {
  return enter_if(__kmpc_single(ident, thread));
}
static int32_t master(const lt_ident *ident, int32_t thread) {
  return enter_if(__kmpc_master(ident, thread));
}

static int32_t masked(const lt_ident *ident, int32_t thread, int32_t filter) {
  return enter_if(__kmpc_masked(ident, thread, filter));
}

static void end_single(const lt_ident *ident, int32_t thread) {
  leave(), __kmpc_end_single(ident, thread);
}
static void end_master(const lt_ident *ident, int32_t thread) {
  leave(), __kmpc_end_master(ident, thread);
}
static void end_masked(const lt_ident *ident, int32_t thread) {
  leave(), __kmpc_end_masked(ident, thread);
}

void lt_order_adopt(const lt_object *object) {
  const lt_hook hooks[] = {LT_HOOK(__kmpc_single, single), LT_HOOK(__kmpc_end_single, end_single),
                           LT_HOOK(__kmpc_master, master), LT_HOOK(__kmpc_end_master, end_master),
                           LT_HOOK(__kmpc_masked, masked), LT_HOOK(__kmpc_end_masked, end_masked)};
  lt_hooks_install(object, hooks, LT_COUNT_OF(hooks));
}
