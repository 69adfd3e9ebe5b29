#include "host/libomp/nowait/scheduler.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/machine.h"
#include "base/mutex.h"
#include "base/stack.h"
#include "host/libomp/nowait/ahead.h"
#include "host/libomp/nowait/dependences.h"
#include "host/libomp/nowait/order.h"
#include "host/libomp/team.h"
#include "host/poller.h"
#include "host/root_thread.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// About 20 µs, which is also what it takes to wake a runner.
#define BRIEF_CYCLES ((uint64_t)50000)
enum { TICK_NS = 500000, IDLE_TICKS = 200 };
enum { CREATORS = 256, MOST_SEARCHED = 64 };

// Of one line, beside those with a runner's place. Each has a stream, or a thread in a worker.
enum { MOST_PARKED = 64 };

enum { QUERY_NAP_NS = 50000 };

// Threads may share one, since a wait goes by the parent task.
typedef struct lt_task_creator {
  lt_list held, offered, running;
  size_t pending; // those, and the blocked ones
  atomic_uint completing;
  uint64_t last_serial;
  bool works_meanwhile;         // instead of waiting soon after it has made its tasks
  uint64_t made, first_made_at; // since its last wait
  unsigned taken, taken_at_tick;
  bool had_held_at_tick;
  int helping;                       // threads in lt_scheduler_help
  const lt_task_wait *idle_wait;     // of one that has nothing to run
  atomic_uint completions, sleepers; // the former is a futex
} creator;

typedef struct {
  lt_list offered;
  int runners; // with the parked tasks that keep a runner's place
  int parked;  // the others
} line;

lt_task_stopper *_Atomic lt_scheduler_stop;
int lt_scheduler_most_runners;

static struct {
  lt_mutex lock;
  atomic_size_t pending, completing; // the latter have run, and libomp has yet to hear of it
  uint64_t last_serial;
  size_t held_count, ready_count; // the latter of all but the blocked ones
  bool has_watcher, has_held_lately;
  struct {
    _Atomic uint64_t made, started, finished;
    atomic_int parked;
  } of_libomp;
  creator creators[CREATORS];
  line lines[LT_TASK_LINES];
} tasks;

// What a thread gathers while it holds the lock.
typedef struct {
  lt_list bridges;  // whose events are due
  lt_list starting; // running, but without a runner yet
  bool starts_watcher;
} agenda;

static LT_THREAD_LOCAL bool is_in_task;
static LT_THREAD_LOCAL lt_task_run *current_run; // if its routine may still leave work behind

static lt_target_task *first_of(const lt_list *of_creator) {
  return of_creator->first ? LT_ITEM_OF(of_creator->first, lt_target_task, in_creator) : NULL;
}

// These hold the lock, down to `keeps_place`.

static void set_state(lt_target_task *task, lt_task_state state) {
  // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it takes a task's link for a whole object
  creator *owner = task->creator;
  lt_list *const lists[] = {NULL, &owner->held, &owner->offered, &owner->running};
  lt_list *in_line = &tasks.lines[task->place.line].offered;
  if (task->state) lt_list_remove(lists[task->state], &task->in_creator);
  if (task->state == LT_TASK_OFFERED) lt_list_remove(in_line, &task->in_line);
  tasks.held_count += (size_t)(state == LT_TASK_HELD) - (task->state == LT_TASK_HELD);
  tasks.ready_count += (size_t)(state != LT_TASK_BLOCKED) - (task->state != LT_TASK_BLOCKED);
  task->is_in_chain = tasks.ready_count == 1 && tasks.pending > 1;
  task->state = state;
  if (state) lt_list_append(lists[state], &task->in_creator);
  if (state == LT_TASK_OFFERED) lt_list_append(in_line, &task->in_line);
}

static void staff(line *own, agenda *next) {
  while (own->offered.first && own->runners < lt_scheduler_most_runners &&
         own->parked < MOST_PARKED) {
    lt_target_task *task = LT_ITEM_OF(own->offered.first, lt_target_task, in_line);
    own->runners++;
    set_state(task, LT_TASK_RUNNING);
    lt_list_append(&next->starting, &task->in_line);
  }
}

static void offer(lt_target_task *task, agenda *next) {
  set_state(task, LT_TASK_OFFERED);
  staff(&tasks.lines[task->place.line], next);
}

static void offer_held(creator *owner, agenda *next) {
  while (owner->held.first) offer(first_of(&owner->held), next);
}

static void hold(lt_target_task *task, agenda *next) {
  set_state(task, LT_TASK_HELD);
  tasks.has_held_lately = true;
  next->starts_watcher |= !tasks.has_watcher;
  tasks.has_watcher = true;
}

static bool includes(const lt_task_wait *wait, const lt_target_task *task) {
  return task->parent == wait->parent && task->taskgroup_depth >= wait->least_taskgroup_depth &&
         (!wait->dependences ||
          lt_dependences_conflict(task, wait->dependences, wait->dependence_count));
}

static lt_target_task *find_included(const lt_task_wait *wait, const lt_list *list) {
  lt_link *link = list->first;
  for (int i = 0; link && i < MOST_SEARCHED; i++, link = link->next) {
    lt_target_task *task = LT_ITEM_OF(link, lt_target_task, in_creator);
    if (includes(wait, task)) return task;
  }
  return NULL;
}

static lt_target_task *take_included(creator *owner, const lt_task_wait *wait) {
  lt_target_task *task = find_included(wait, &owner->offered);
  // A runner would park it. But this thread may be that runner.
  if (task && task->place.can_park && !is_in_task) task = NULL;
  if (!task) task = find_included(wait, &owner->held);
  if (!task) return NULL;
  set_state(task, LT_TASK_RUNNING);
  owner->taken++;
  return task;
}

// How a thread comes out of a task.
typedef struct {
  lt_target_task *task;
  int32_t thread;
  const lt_task_wait *wait; // null for a runner
  bool left_cores_idle;
  lt_task_run run;
  agenda next;
} turn;

// A runner keeps a chain going, unless the chain's creator is waiting with its own team at hand.
static void place_successor(lt_target_task *task, turn *ended) {
  const lt_task_wait *wait = ended->wait ? ended->wait : task->creator->idle_wait;
  bool is_next_here = ended->wait && !task->creator->held.first && !task->place.can_park;
  if (wait && includes(wait, task) && (task->place.uses_cores || is_next_here))
    hold(task, &ended->next);
  else if (!ended->wait && task->place.line == ended->task->place.line)
    set_state(task, LT_TASK_OFFERED);
  else offer(task, &ended->next);
}

// Takes a task or a bridge out of the graph. `ended` is null for a bridge that was unblocked.
static void release_successors(lt_target_task *first, turn *ended, agenda *next) {
  lt_list released = {0};
  lt_dependences_remove(first, &released);
  while (released.first) {
    lt_target_task *task = LT_ITEM_OF(released.first, lt_target_task, in_line);
    lt_list_remove(&released, &task->in_line);
    if (!task->proxy) {
      lt_dependences_remove(task, &released);
      lt_list_append(&next->bridges, &task->in_line);
    } else if (ended) {
      place_successor(task, ended);
    } else {
      offer(task, next);
    }
  }
}

static lt_target_task *take_from_line(line *own, agenda *next) {
  bool has_room = own->runners <= lt_scheduler_most_runners && own->parked < MOST_PARKED;
  lt_target_task *task = own->offered.first && has_room
                             ? LT_ITEM_OF(own->offered.first, lt_target_task, in_line)
                             : NULL;
  if (task) set_state(task, LT_TASK_RUNNING);
  else own->runners--;
  staff(own, next);
  return task;
}

static bool keeps_place(const lt_target_task *task) {
  return task->work->is_large || task->has_destructors;
}

// These two take the lock, and return the task to run next.

static lt_target_task *park(turn *ended) {
  lt_target_task *task = ended->task;
  line *own = &tasks.lines[task->place.line];
  task->work = ended->run.work;
  task->work->task = task;
  lt_mutex_lock(&tasks.lock);
  if (keeps_place(task)) own->runners++;
  else own->parked++;
  lt_list admitted = {0};
  lt_ahead_lead(task, &admitted);
  for (lt_link *link; (link = admitted.first);) {
    lt_list_remove(&admitted, link);
    set_state(LT_ITEM_OF(link, lt_target_task, in_line), LT_TASK_OFFERED);
  }
  lt_target_task *following = take_from_line(own, &ended->next);
  lt_mutex_unlock(&tasks.lock);
  return following;
}

static lt_target_task *finish(turn *ended) {
  lt_target_task *task = ended->task;
  creator *owner = task->creator;
  lt_mutex_lock(&tasks.lock);
  set_state(task, LT_TASK_BLOCKED);
  release_successors(task, ended, &ended->next);
  lt_target_task *following = ended->wait
                                  ? take_included(owner, ended->wait)
                                  : take_from_line(&tasks.lines[task->place.line], &ended->next);
  if (ended->wait && ended->left_cores_idle) offer_held(owner, &ended->next);
  owner->pending--;
  tasks.pending--;
  owner->completing++;
  tasks.completing++;
  lt_mutex_unlock(&tasks.lock);
  return following;
}

// Inside a task of its own, which takes the ICVs that it sets and the tasks that it makes.
static void execute(void *argument) {
  turn *current = argument;
  lt_target_task *task = current->task;
  bool was_in_task = is_in_task;
  lt_omp_task *own = __kmpc_omp_task_alloc(task->ident, current->thread, LT_TASK_TIED, sizeof *own,
                                           0, lt_empty_task);
  __kmpc_omp_task_begin_if0(task->ident, current->thread, own);
  lt_task_icvs icvs = task->icvs;
  lt_icvs_read_team_size(&icvs);
  icvs.default_device = omp_get_default_device();
  lt_icvs_change(&icvs, &task->icvs);
  is_in_task = true;
  if (task->work) {
    task->work->complete(task->work);
  } else {
    current->run.frame = (uintptr_t)__builtin_frame_address(0);
    current->run.is_in_chain = task->is_in_chain;
    current_run = task->place.can_park && !current->wait ? &current->run : NULL;
    if (task->is_ahead) {
      lt_mutex_lock(&tasks.lock);
      lt_ahead_hold_leaders(task, &current->run);
      lt_mutex_unlock(&tasks.lock);
      if (!current_run) lt_ahead_fall_back(&current->run);
    }
    if (task->trace) lt_order_note_running(task->trace);
    task->routine(current->thread, task->proxy);
    if (task->trace) lt_order_note_running(0);
    if (current->run.work) lt_ahead_release_leaders(&current->run);
    else lt_ahead_fall_back(&current->run);
    current_run = NULL;
  }
  if (task->has_destructors && !current->run.work)
    task->proxy->destructors(current->thread, task->proxy);
  is_in_task = was_in_task;
  __kmpc_omp_task_complete_if0(task->ident, current->thread, own);
}

static void carry_out(agenda *next);
static void start_root(void (*job)(void *), lt_target_task *task);
static void serve_line(void *task);
static void serve_parked(void *unused);

// Returns the task to run next.
static lt_target_task *retire(turn *ended) {
  creator *owner = ended->task->creator;
  lt_target_task *following = finish(ended);
  carry_out(&ended->next);
  if (ended->task->event) omp_fulfill_event(ended->task->event);
  __kmpc_proxy_task_completed(ended->thread, ended->task->proxy);
  tasks.completing--;
  owner->completing--;
  owner->completions++;
  if (owner->sleepers)
    syscall(SYS_futex, &owner->completions, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
  return following;
}

// For work whose test has come true. Returns a task that has a runner's place but no thread.
static lt_target_task *unpark(lt_async_work *work, int32_t thread) {
  lt_target_task *task = work->task;
  atomic_bool *is_complete = work->is_complete;
  if (task && keeps_place(task)) return task;
  work->complete(work);
  if (!task) {
    tasks.of_libomp.parked--;
    *is_complete = true;
    return NULL;
  }
  lt_mutex_lock(&tasks.lock);
  tasks.lines[task->place.line].parked--;
  tasks.lines[task->place.line].runners++;
  lt_mutex_unlock(&tasks.lock);
  return retire(&(turn){.task = task, .thread = thread});
}

// Until nothing is parked. Returns a task to go on with as a runner, so that a chain keeps to one
// thread.
static lt_target_task *poll_parked(int32_t thread) {
  for (;;) {
    lt_target_task *following = unpark(lt_poller_await(lt_ahead_test), thread);
    if (!lt_poller_goes_on()) return following;
    if (following) start_root(serve_line, following);
  }
}

static void run_from(lt_target_task *task, int32_t thread, const lt_task_wait *wait) {
  while (task) {
    turn current = {.task = task, .thread = thread, .wait = wait};
    unsigned forks = lt_host_fork_count();
    uint64_t start = lt_machine_cycles();
    lt_stack_run(task->stack_room, execute, &current);
    current.left_cores_idle =
        lt_host_fork_count() == forks && lt_machine_cycles() - start > BRIEF_CYCLES / 2;
    if (!current.run.work) {
      task = retire(&current);
      continue;
    }
    task = park(&current);
    bool needs_poller = lt_poller_add(current.run.work);
    if (needs_poller && task) start_root(serve_parked, NULL);
    carry_out(&current.next);
    if (needs_poller && !task) task = poll_parked(thread);
  }
}

static void serve_line(void *task) { run_from(task, __kmpc_global_thread_num(&lt_no_ident), NULL); }

static void serve_parked(void *unused) {
  (void)unused;
  serve_line(poll_parked(__kmpc_global_thread_num(&lt_no_ident)));
}

// Held tasks that no thread has come for in a whole tick are offered.
static bool tick(agenda *next) {
  static int idle_ticks;
  idle_ticks = tasks.has_held_lately || tasks.held_count ? 0 : idle_ticks + 1;
  tasks.has_held_lately = false;
  for (creator *each = tasks.creators; tasks.held_count && each < tasks.creators + CREATORS;
       each++) {
    if (each->held.first && each->had_held_at_tick && each->taken == each->taken_at_tick) {
      each->works_meanwhile |= each->helping == 0;
      offer_held(each, next);
    }
    each->had_held_at_tick = each->held.first != NULL;
    each->taken_at_tick = each->taken;
  }
  return tasks.has_watcher = idle_ticks < IDLE_TICKS;
}

static void *watch(void *unused) {
  for (bool goes_on = true; goes_on;) {
    agenda next = {0};
    lt_sleep_ns(TICK_NS);
    lt_mutex_lock(&tasks.lock);
    goes_on = tick(&next);
    lt_mutex_unlock(&tasks.lock);
    carry_out(&next);
  }
  return unused;
}

static void start_watcher(agenda *next) {
  pthread_t watcher;
  if (pthread_create(&watcher, NULL, watch, NULL) == 0) {
    pthread_detach(watcher);
    return;
  }
  lt_mutex_lock(&tasks.lock);
  tasks.has_watcher = false;
  for (size_t i = 0; i < CREATORS; i++) offer_held(&tasks.creators[i], next);
  lt_mutex_unlock(&tasks.lock);
}

static void start_root(void (*job)(void *), lt_target_task *task) {
  if (!lt_root_thread_start(job, task))
    lt_scheduler_stop(
        task ? lt_ident_site(task->ident) : NULL,
        lt_fail("cannot start a thread for a deferred construct: %s", strerror(errno)));
}

static void carry_out(agenda *next) {
  if (next->starts_watcher) start_watcher(next);
  for (lt_link *link = next->bridges.first, *after; link; link = after) {
    after = link->next;
    lt_target_task *bridge = LT_ITEM_OF(link, lt_target_task, in_line);
    omp_fulfill_event(bridge->event);
    free(bridge);
  }
  for (lt_link *link = next->starting.first, *after; link; link = after) {
    after = link->next;
    start_root(serve_line, LT_ITEM_OF(link, lt_target_task, in_line));
  }
}

static void make_ready(lt_target_task *task, agenda *next) {
  if (!task->proxy) {
    release_successors(task, NULL, next);
    lt_list_append(&next->bridges, &task->in_line);
  } else if (!task->creator->works_meanwhile && task->place.uses_cores) {
    hold(task, next);
  } else {
    offer(task, next);
  }
}

void lt_scheduler_submit(lt_target_task *task, int32_t thread, const lt_dependence *list,
                         size_t count) {
  creator *owner = task->creator = &tasks.creators[thread % CREATORS];
  agenda next = {0};
  lt_mutex_lock(&tasks.lock);
  bool is_added = lt_dependences_add(task, list, count);
  if (is_added) {
    if (owner->made++ == 0) owner->first_made_at = lt_machine_cycles();
    task->serial = owner->last_serial = ++tasks.last_serial;
    owner->pending++;
    tasks.pending++;
    if (!task->blockers) make_ready(task, &next);
    else if (lt_ahead_admit(task)) offer(task, &next);
  }
  lt_mutex_unlock(&tasks.lock);
  if (!is_added) lt_scheduler_stop(lt_ident_site(task->ident), lt_out_of_memory());
  carry_out(&next);
}

bool lt_scheduler_submit_bridge(lt_target_task *bridge, const lt_dependence *list, size_t count) {
  lt_mutex_lock(&tasks.lock);
  bool is_added = lt_dependences_add(bridge, list, count);
  bool is_needed = bridge->blockers > 0;
  if (is_needed) bridge->blockers++;
  else lt_dependences_remove(bridge, &(lt_list){0});
  lt_mutex_unlock(&tasks.lock);
  if (!is_added) lt_scheduler_stop(NULL, lt_out_of_memory());
  return is_needed;
}

void lt_scheduler_unblock(lt_target_task *task) {
  agenda next = {0};
  lt_mutex_lock(&tasks.lock);
  if (--task->blockers == 0) make_ready(task, &next);
  else if (lt_ahead_admit(task)) offer(task, &next);
  lt_mutex_unlock(&tasks.lock);
  carry_out(&next);
}

bool lt_scheduler_has_tasks(void) { return tasks.pending != 0; }

static void await_completion(creator *owner, unsigned seen) {
  for (lt_backoff backoff = {0}; !lt_backoff_would_sleep(&backoff); lt_backoff_wait(&backoff))
    if (owner->completions != seen) return;
  owner->sleepers++;
  syscall(SYS_futex, &owner->completions, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
  owner->sleepers--;
}

void lt_scheduler_help(int32_t thread, const lt_task_wait *wait) {
  creator *owner = &tasks.creators[thread % CREATORS];
  agenda next = {0};
  lt_mutex_lock(&tasks.lock);
  if (owner->made)
    owner->works_meanwhile =
        lt_machine_cycles() - owner->first_made_at > owner->made * BRIEF_CYCLES;
  owner->made = 0;
  owner->helping++;
  for (;;) {
    lt_target_task *task = take_included(owner, wait);
    if (!task && !find_included(wait, &owner->running) && !find_included(wait, &owner->offered))
      break;
    unsigned seen = owner->completions;
    if (!task) owner->idle_wait = wait;
    lt_mutex_unlock(&tasks.lock);
    if (task) run_from(task, thread, wait);
    else await_completion(owner, seen);
    lt_mutex_lock(&tasks.lock);
    if (owner->idle_wait == wait) owner->idle_wait = NULL;
  }
  owner->helping--;
  offer_held(owner, &next);
  lt_mutex_unlock(&tasks.lock);
  carry_out(&next);
}

void lt_scheduler_offer_held(int32_t thread) {
  creator *owner = &tasks.creators[thread % CREATORS];
  agenda next = {0};
  lt_mutex_lock(&tasks.lock);
  owner->works_meanwhile = true;
  owner->made = 0;
  offer_held(owner, &next);
  lt_mutex_unlock(&tasks.lock);
  carry_out(&next);
}

void lt_scheduler_note_libomp_task(void) { tasks.of_libomp.made++; }

// The poller completes the work, since all of libomp's helpers may be waiting for its entries.
// False if this thread has done so.
static bool park_libomp_task(lt_async_work *work, int32_t thread) {
  work->is_complete = work->is_large || tasks.of_libomp.parked >= MOST_PARKED
                          ? NULL
                          : calloc(1, sizeof *work->is_complete);
  if (!work->is_complete) {
    work->complete(work);
    return false;
  }
  *__kmpc_omp_get_target_async_handle_ptr(thread) = (void *)work->is_complete;
  tasks.of_libomp.parked++;
  if (lt_poller_add(work)) start_root(serve_parked, NULL);
  return true;
}

int32_t lt_scheduler_run_libomp_task(lt_task_routine *routine, int32_t thread, lt_omp_task *task,
                                     bool may_park) {
  lt_task_run run = {.frame = (uintptr_t)__builtin_frame_address(0)};
  bool was_in_task = is_in_task;
  is_in_task = true;
  tasks.of_libomp.started++;
  current_run = may_park ? &run : NULL;
  int32_t result = routine(thread, task);
  current_run = NULL;
  if (!run.work || !park_libomp_task(run.work, thread)) tasks.of_libomp.finished++;
  is_in_task = was_in_task;
  return result;
}

lt_task_run *lt_scheduler_peek_run(void) {
  return current_run && !current_run->work ? current_run : NULL;
}

lt_task_run *lt_scheduler_take_run(void) {
  lt_task_run *run = lt_scheduler_peek_run();
  current_run = NULL;
  if (run) lt_ahead_fall_back(run);
  return run;
}

// libomp would ask again at once, for as long as the kernel runs.
void lt_scheduler_query(void **handle) {
  atomic_bool *is_complete = *handle;
  if (!is_complete) return;
  if (!*is_complete) lt_sleep_ns(QUERY_NAP_NS);
  if (!*is_complete) return;
  free(*handle);
  *handle = NULL;
  tasks.of_libomp.finished++;
}

size_t lt_scheduler_backlog(void) {
  uint64_t finished = tasks.of_libomp.finished;
  return tasks.pending + tasks.completing + (tasks.of_libomp.made - finished);
}

// The tasks that had been made when a drain began.
typedef struct {
  uint64_t last_serial, of_libomp;
  size_t most_of_busy;
} horizon;

typedef struct {
  size_t awaited;
  bool is_moving; // else all that are awaited are blocked
} drain_state;

static size_t count_up_to(const lt_list *list, uint64_t serial) {
  size_t count = 0;
  for (lt_link *link = list->first; link; link = link->next)
    count += LT_ITEM_OF(link, lt_target_task, in_creator)->serial <= serial;
  return count;
}

// A wait in libomp returns before the runner has freed the task, and leaves out grandchildren.
void lt_scheduler_await_creator(int32_t thread) {
  creator *owner = &tasks.creators[thread % CREATORS];
  uint64_t last = 0;
  for (lt_backoff backoff = {0}; !is_in_task; lt_backoff_wait(&backoff)) {
    agenda next = {0};
    lt_mutex_lock(&tasks.lock);
    if (!last) last = owner->last_serial;
    offer_held(owner, &next);
    bool is_busy = owner->completing || count_up_to(&owner->running, last) ||
                   count_up_to(&owner->offered, last);
    lt_mutex_unlock(&tasks.lock);
    carry_out(&next);
    if (!is_busy) return;
  }
}

static drain_state survey(const horizon *end, agenda *next) {
  drain_state state = {tasks.pending ? 0 : tasks.completing, tasks.completing};
  for (creator *each = tasks.creators; each < tasks.creators + CREATORS; each++) {
    offer_held(each, next);
    size_t ready = each->running.first || each->offered.first;
    if (each->last_serial <= end->last_serial) state.awaited += each->pending;
    else if (each->pending > end->most_of_busy) continue;
    else
      state.awaited += ready = count_up_to(&each->running, end->last_serial) +
                               count_up_to(&each->offered, end->last_serial);
    state.is_moving |= ready != 0;
  }
  uint64_t finished = tasks.of_libomp.finished, made = tasks.of_libomp.made;
  if (finished < end->of_libomp &&
      (made == end->of_libomp || made - finished <= end->most_of_busy)) {
    state.awaited += end->of_libomp - finished;
    state.is_moving |= tasks.of_libomp.started > finished;
  }
  return state;
}

size_t lt_scheduler_drain(size_t most_of_busy, unsigned most_ms) {
  enum { MOST_BLOCKED_MS = 1000 };
  if (is_in_task) return 0;
  lt_mutex_lock(&tasks.lock);
  horizon end = {tasks.last_serial, tasks.of_libomp.made, most_of_busy};
  lt_mutex_unlock(&tasks.lock);
  uint64_t moved_at_us = 0;
  for (lt_backoff backoff = {0};; lt_backoff_wait(&backoff)) {
    agenda next = {0};
    lt_mutex_lock(&tasks.lock);
    drain_state state = survey(&end, &next);
    lt_mutex_unlock(&tasks.lock);
    carry_out(&next);
    if (state.is_moving) moved_at_us = backoff.slept_us;
    if (!state.awaited || backoff.slept_us - moved_at_us > MOST_BLOCKED_MS * UINT64_C(1000) ||
        (most_ms && lt_backoff_exceeds(&backoff, most_ms)))
      return state.awaited;
  }
}

void lt_scheduler_forget(void) {
  if (!tasks.last_serial && !tasks.of_libomp.made) return;
  memset(&tasks, 0, sizeof tasks);
  lt_dependences_forget();
  lt_poller_forget();
}
