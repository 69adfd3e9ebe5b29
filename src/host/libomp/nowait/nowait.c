#include "host/libomp/nowait/nowait.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/settings.h"
#include "base/stack.h"
#include "host/libomp/nowait/ahead.h"
#include "host/libomp/nowait/host_tasks.h"
#include "host/libomp/nowait/order.h"
#include "host/libomp/nowait/scheduler.h"
#include "host/libomp/team.h"
#include "host/root_thread.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { USUAL_HELPERS = 8 };

// A thread that goes on making tasks during exit, and is this far ahead, may never stop.
enum { MOST_AWAITED_OF_BUSY = 256, BUSY_PAUSE_NS = 1000000 };

static lt_task_placer *_Atomic find_place;
static atomic_bool sees_all_dependences;
static atomic_bool is_exiting, has_busy_thread, has_main_ended;
static bool may_make_proxies, may_cancel;
static pthread_key_t thread_end;
static bool has_thread_end;

static LT_THREAD_LOCAL int taskgroup_depth;
static LT_THREAD_LOCAL bool is_exiting_here;
static LT_THREAD_LOCAL bool has_host_tasks;   // that may be waiting for this thread to run them
static LT_THREAD_LOCAL bool has_target_tasks; // it has ever made one

extern int __cxa_thread_atexit_impl(void (*handler)(void *), void *argument, void *owner);

static void await_own_tasks(void);

// When an initial thread ends, libomp waits for its tasks with a lock that their runners need. And
// the last thread to end calls exit, after libomp has forgotten it.
static void note_thread_end(void *unused) {
  (void)unused;
  if (gettid() == getpid()) has_main_ended = true;
  if (lt_scheduler_backlog() && omp_get_level() == 0) {
    await_own_tasks();
    lt_scheduler_await_creator(__kmpc_global_thread_num(&lt_no_ident));
  }
  has_target_tasks = false;
}

// Destructors run in the order in which their keys were made, and libomp makes its own on first
// use.
__attribute__((constructor)) static void make_thread_end(void) {
  has_thread_end = pthread_key_create(&thread_end, note_thread_end) == 0;
}

// libomp's key, which holds the thread's number and 1, is the older one if Lighter was loaded late.
// The other way to come first takes the loader's lock, so it is kept for that case.
static LT_COLD bool watch_thread_end(int32_t thread) {
  for (pthread_key_t key = 0; key < thread_end; key++)
    if ((intptr_t)pthread_getspecific(key) == thread + 1 && omp_get_level() == 0 &&
        gettid() != getpid())
      __cxa_thread_atexit_impl(note_thread_end, NULL, &thread_end);
  return has_thread_end && pthread_setspecific(thread_end, &thread_end) == 0;
}

// libomp gives a block above 8 KiB straight back to its owner, so that no runner keeps it.
static size_t padding(void) {
  static LT_THREAD_LOCAL void *anchor;
  if (!lt_host_thread_may_end() && !has_main_ended) return 0;
  // If the thread's first pool was ever empty, libomp may read it after freeing it at the end.
  if (!anchor) anchor = kmp_malloc(1);
  return 8 * LT_KIB;
}

// A gate that is cancelled would block its task for ever. And a user who has turned off libomp's
// helpers wants the tasks run at once.
static void set_up(void) {
  const char *helpers = lt_environment("LIBOMP_USE_HIDDEN_HELPER_TASK");
  const char *count = lt_environment("LIBOMP_NUM_HIDDEN_HELPER_THREADS");
  uint64_t has_helpers = true, runners = (uint64_t)LT_MAX(omp_get_num_procs(), USUAL_HELPERS);
  if (helpers) lt_parse_switch(helpers, &has_helpers);
  if (count) lt_parse_count(count, &runners);
  lt_scheduler_most_runners = (int)LT_MIN(runners, INT_MAX);
  may_cancel = omp_get_cancellation();
  may_make_proxies = has_helpers && runners && !may_cancel;
}

// 16 or later.
static bool is_recent_libomp(void) {
  return __kmpc_omp_get_target_async_handle_ptr &&
         lt_libomp_has((void *)__kmpc_omp_taskwait_deps_51);
}

// It marks a proxy, and is never called.
static int32_t of_proxy(int32_t thread, lt_omp_task *proxy) { return (void)thread, (void)proxy, 0; }

static int32_t of_libomp(int32_t thread, lt_omp_task *task) {
  return lt_scheduler_run_libomp_task((lt_task_routine *)task->priority, thread, task, false);
}

// Any other thread runs a target task only where the program wants that done at once.
static int32_t of_libomp_parking(int32_t thread, lt_omp_task *task) {
  return lt_scheduler_run_libomp_task((lt_task_routine *)task->priority, thread, task,
                                      lt_libomp_is_helper_thread() && !omp_in_final());
}

static LT_COLD void note_task_during_exit(void) {
  if (is_exiting_here) return;
  has_busy_thread = true;
  if (lt_scheduler_backlog() > MOST_AWAITED_OF_BUSY) lt_sleep_ns(BUSY_PAUSE_NS);
}

// False if the task must be left to libomp.
static bool prepare_task(int32_t thread, int64_t device, lt_task_place *place) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up);
  if (LT_UNLIKELY(is_exiting)) note_task_during_exit();
  if (!has_target_tasks) has_target_tasks = watch_thread_end(thread);
  return find_place && find_place(device, place) && sees_all_dependences && may_make_proxies;
}

// No compiler gives a target task a priority. libomp puts one that is parked back in its queue,
// where it may be cancelled, and runs its destructors each time.
static lt_omp_task *leave_to_libomp(const lt_ident *ident, int32_t thread, int32_t flags,
                                    size_t size, size_t shareds_size, lt_task_routine *routine,
                                    int64_t device) {
  lt_omp_task *task = __kmpc_omp_target_task_alloc(ident, thread, flags, size + padding(),
                                                   shareds_size, routine, device);
  bool may_park = !(flags & ~LT_TASK_TIED) && !may_cancel && is_recent_libomp();
  task->priority = (void *)task->routine;
  task->routine = may_park ? of_libomp_parking : of_libomp;
  lt_scheduler_note_libomp_task();
  return task;
}

// The routines down to the table of hooks stand in for libomp's.

static lt_omp_task *libomp_task_alloc(const lt_ident *ident, int32_t thread, int32_t flags,
                                      size_t size, size_t shareds_size, lt_task_routine *routine,
                                      int64_t device) {
  prepare_task(thread, device, &(lt_task_place){0});
  return leave_to_libomp(ident, thread, flags, size, shareds_size, routine, device);
}

// The copy is the thread's, which must not start another such task before this one has ended.
static void *reduction_copy(int thread, void *group, void *original) {
  lt_scheduler_take_run();
  return __kmpc_task_reduction_get_th_data(thread, group, original);
}

static lt_omp_task *target_task_alloc(const lt_ident *ident, int32_t thread, int32_t flags,
                                      size_t size, size_t shareds_size, lt_task_routine *routine,
                                      int64_t device) {
  lt_task_place place;
  if (!prepare_task(thread, device, &place) || omp_in_final() ||
      (flags & ~(LT_TASK_TIED | LT_TASK_HAS_DESTRUCTORS)))
    return leave_to_libomp(ident, thread, flags, size, shareds_size, routine, device);
  size = lt_round_up(size, _Alignof(lt_target_task));
  lt_omp_task *proxy =
      __kmpc_omp_task_alloc(ident, thread, LT_TASK_PROXY, size + sizeof(lt_target_task) + padding(),
                            shareds_size, of_proxy);
  lt_target_task *task = proxy->priority = (char *)proxy + size;
  *task = (lt_target_task){.proxy = proxy,
                           .ident = ident,
                           .routine = routine,
                           .has_destructors = flags & LT_TASK_HAS_DESTRUCTORS,
                           .icvs.default_device = omp_get_default_device(),
                           .stack_room = lt_stack_room(),
                           .place = place,
                           .parent = lt_current_task(thread),
                           .taskgroup_depth = taskgroup_depth};
  lt_icvs_read_team_size(&task->icvs);
  return proxy;
}

// It is freed with its last child, which may be a target task. In a team, the hazard is libomp's
// own.
static lt_omp_task *task_alloc(const lt_ident *ident, int32_t thread, int32_t flags, size_t size,
                               size_t shareds_size, lt_task_routine *routine) {
  size_t extra = padding();
  if (extra && omp_get_num_threads() == 1) size += extra;
  return __kmpc_omp_task_alloc(ident, thread, flags, size, shareds_size, routine);
}

static int32_t task_with_deps(const lt_ident *ident, int32_t thread, lt_omp_task *task,
                              int32_t count, lt_dependence *list, int32_t noalias_count,
                              lt_dependence *noalias) {
  if (task->routine != of_proxy) {
    has_host_tasks = true;
    if (lt_order_is_traced) lt_order_note_dependences(list, (size_t)count);
    lt_dependence *bridged =
        is_recent_libomp() ? lt_host_tasks_bridge(thread, list, &count, true) : list;
    int32_t result =
        __kmpc_omp_task_with_deps(ident, thread, task, count, bridged, noalias_count, noalias);
    if (bridged != list) free(bridged);
    return result;
  }
  // No compiler passes a second list.
  lt_target_task *own = task->priority;
  bool is_gated = lt_host_tasks_may_precede(own->parent, list, (size_t)count);
  own->blockers = is_gated;
  if (LT_UNLIKELY(lt_order_is_traced)) lt_order_note_made(own, is_gated, list, (size_t)count);
  uint64_t trace = own->trace;
  lt_scheduler_submit(own, thread, list, (size_t)count);
  if (trace) {
    lt_scheduler_offer_held(thread);
    lt_order_await(trace);
  }
  if (is_gated) {
    has_host_tasks = true;
    lt_host_tasks_gate(own, thread, list, count);
  }
  return 0;
}

static int32_t omp_task(const lt_ident *ident, int32_t thread, lt_omp_task *task) {
  if (task->routine == of_proxy) return task_with_deps(ident, thread, task, 0, NULL, 0, NULL);
  if (!has_host_tasks) has_host_tasks = omp_get_num_threads() > 1;
  return __kmpc_omp_task(ident, thread, task);
}

static void help(int32_t thread, lt_task_wait wait) {
  if (lt_order_is_traced && wait.dependences)
    lt_order_note_dependences(wait.dependences, wait.dependence_count);
  else if (lt_order_is_traced) lt_order_note_wait(wait.least_taskgroup_depth);
  if (!has_target_tasks || !lt_scheduler_has_tasks()) return;
  wait.parent = lt_current_task(thread);
  if (has_host_tasks) lt_scheduler_offer_held(thread);
  else lt_scheduler_help(thread, &wait);
}

static void note_children_complete(int32_t thread) {
  if (has_host_tasks && is_recent_libomp()) lt_host_tasks_note_complete(lt_current_task(thread));
  has_host_tasks = false;
}

static int32_t taskwait(const lt_ident *ident, int32_t thread) {
  help(thread, (lt_task_wait){0});
  int32_t result = __kmpc_omp_taskwait(ident, thread);
  note_children_complete(thread);
  return result;
}

static void barrier(const lt_ident *ident, int32_t thread) {
  help(thread, (lt_task_wait){0});
  __kmpc_barrier(ident, thread);
  note_children_complete(thread);
}

static void taskgroup(const lt_ident *ident, int32_t thread) {
  taskgroup_depth++;
  __kmpc_taskgroup(ident, thread);
}

static void end_taskgroup(const lt_ident *ident, int32_t thread) {
  help(thread, (lt_task_wait){.least_taskgroup_depth = taskgroup_depth});
  taskgroup_depth--;
  __kmpc_end_taskgroup(ident, thread);
}

static void taskwait_deps(const lt_ident *ident, int32_t thread, int32_t count, lt_dependence *list,
                          int32_t noalias_count, lt_dependence *noalias, int32_t is_nowait) {
  if (count > 0)
    help(thread, (lt_task_wait){.dependences = list, .dependence_count = (size_t)count});
  lt_dependence *bridged = lt_host_tasks_bridge(thread, list, &count, false);
  __kmpc_omp_taskwait_deps_51(ident, thread, count, bridged, noalias_count, noalias, is_nowait);
  if (bridged != list) free(bridged);
}

static void wait_deps(const lt_ident *ident, int32_t thread, int32_t count, lt_dependence *list,
                      int32_t noalias_count, lt_dependence *noalias) {
  if (is_recent_libomp()) taskwait_deps(ident, thread, count, list, noalias_count, noalias, false);
  else __kmpc_omp_wait_deps(ident, thread, count, list, noalias_count, noalias);
}

// Any library may make a task that depends on a target task, also one with no device code.
static void hook_everywhere(const lt_hook *hooks, size_t count, const lt_object *first_user) {
  bool may_have_been_called = false;
  if (!lt_hooks_install_everywhere(hooks, count, first_user, &may_have_been_called)) return;
  // Before the program's own constructors, no task can be pending.
  if (may_have_been_called && *first_user->path) lt_host_tasks_assume_unseen();
  sees_all_dependences = true;
}

void lt_nowait_adopt(const void *address, lt_task_placer *placer, lt_task_stopper *stop,
                     bool traces_order) {
  enum { OF_DEPENDENCES = 3, OF_WAITS = 8 };
  static atomic_bool has_tried;
  lt_hook hooks[] = {LT_HOOK(__kmpc_omp_task_with_deps, task_with_deps),
                     LT_HOOK(__kmpc_omp_wait_deps, wait_deps),
                     LT_HOOK(__kmpc_omp_taskwait_deps_51, taskwait_deps),
                     LT_HOOK(__kmpc_omp_task, omp_task),
                     LT_HOOK(__kmpc_omp_taskwait, taskwait),
                     LT_HOOK(__kmpc_barrier, barrier),
                     LT_HOOK(__kmpc_taskgroup, taskgroup),
                     LT_HOOK(__kmpc_end_taskgroup, end_taskgroup),
                     LT_HOOK(__kmpc_omp_task_alloc, task_alloc),
                     LT_HOOK(__kmpc_task_reduction_get_th_data, reduction_copy),
                     LT_HOOK(__kmpc_omp_target_task_alloc, target_task_alloc)};
  lt_object object;
  lt_scheduler_stop = stop;
  find_place = placer;
  lt_ahead_forget_routines();
  if (!lt_libomp_is_loaded() || !lt_object_containing((uintptr_t)address, &object)) return;
  bool has_nowait = lt_hooks_is_imported(&object, "__kmpc_omp_target_task_alloc");
  // To be traced, a task of an asynchronous routine must be Lighter's too.
  if ((has_nowait || traces_order) && is_recent_libomp() && !atomic_exchange(&has_tried, true)) {
    hook_everywhere(hooks, traces_order ? OF_WAITS : OF_DEPENDENCES, &object);
    lt_order_is_traced = traces_order && sees_all_dependences;
  }
  if (lt_order_is_traced) lt_order_adopt(&object);
  // A task with `in_reduction` asks its own thread for the taskgroup, so it must stay libomp's.
  bool has_reduction =
      has_nowait && lt_hooks_is_imported(&object, "__kmpc_task_reduction_get_th_data");
  if (has_reduction) hooks[LT_COUNT_OF(hooks) - 1].replacement = (void *)libomp_task_alloc;
  lt_hooks_install(&object, hooks, LT_COUNT_OF(hooks));
}

typedef struct {
  lt_omp_task task;
  void (*run)(void *argument);
} deferred_task;

static int32_t run_task(int32_t thread, lt_omp_task *task) {
  (void)thread;
  ((deferred_task *)task)->run(task->shareds);
  return 0;
}

// An omp_depend_t points at its dependences; the record before them holds their number.
static size_t dependence_count(const lt_dependence *object) { return (size_t)object[-1].address; }

static lt_status gather(const lt_deferred *work, lt_dependence **list, size_t *count) {
  size_t total = 0;
  if (work->depend_count < 0 || (work->depend_count && !work->depend_objects))
    return lt_fail("the list of depend objects is invalid");
  for (int i = 0; i < work->depend_count; i++) {
    if (!work->depend_objects[i]) return lt_fail("depend object %d is not initialised", i);
    total += dependence_count(work->depend_objects[i]);
  }
  lt_dependence *gathered = calloc(total + 1, sizeof *gathered), *next = gathered;
  if (!gathered) return lt_out_of_memory();
  for (int i = 0; i < work->depend_count; i++) {
    size_t own = dependence_count(work->depend_objects[i]);
    memcpy(next, work->depend_objects[i], own * sizeof *next);
    next += own;
  }
  *list = gathered;
  *count = total;
  return LT_OK;
}

lt_status lt_nowait_defer(const lt_deferred *work) {
  if (!lt_libomp_is_loaded()) {
    work->run((void *)work->argument);
    return LT_OK;
  }
  lt_dependence *list = NULL;
  size_t count = 0;
  LT_TRY(gather(work, &list, &count));
  int32_t thread = __kmpc_global_thread_num(&lt_no_ident);
  lt_omp_task *task = target_task_alloc(&lt_no_ident, thread, 0, sizeof(deferred_task),
                                        work->argument_size, run_task, work->device);
  ((deferred_task *)task)->run = work->run;
  memcpy(task->shareds, work->argument, work->argument_size);
  task_with_deps(&lt_no_ident, thread, task, (int32_t)count, list, 0, NULL);
  free(list);
  return LT_OK;
}

void lt_nowait_wait_for(const lt_ident *ident, int32_t thread, int32_t count, lt_dependence *list) {
  if (count > 0 && __kmpc_omp_wait_deps) wait_deps(ident, thread, count, list, 0, NULL);
}

// Only this thread can run the host's tasks that its own target tasks wait for.
static void await_own_tasks(void) {
  if (has_target_tasks && omp_get_level() == 0)
    taskwait(&lt_no_ident, __kmpc_global_thread_num(&lt_no_ident));
}

// A team's worker may be working for the very task that it would wait for.
bool lt_nowait_finish(void) {
  enum { TEAM_WORKERS_PATIENCE_MS = 2000 };
  static bool has_given_up;
  bool is_first = !atomic_exchange(&is_exiting, true);
  is_exiting_here = true;
  await_own_tasks();
  size_t left = lt_scheduler_backlog() && !has_given_up
                    ? lt_scheduler_drain(is_first ? MOST_AWAITED_OF_BUSY : 0,
                                         lt_host_is_team_worker() ? TEAM_WORKERS_PATIENCE_MS : 0)
                    : 0;
  has_given_up |= left != 0;
  if (left && !may_cancel) // a task that was cancelled looks the same
    lt_log_warning(NULL, &has_given_up,
                   lt_fail("the program ends with %zu deferred construct%s unfinished, since exit "
                           "was called inside a parallel region or before a task that they depend "
                           "on had finished; put 'taskwait' before it",
                           left, left == 1 ? "" : "s"));
  return !has_busy_thread && (may_cancel || !lt_scheduler_backlog());
}

void lt_nowait_forget(void) {
  has_target_tasks = has_host_tasks = has_busy_thread = false;
  lt_scheduler_forget();
}
