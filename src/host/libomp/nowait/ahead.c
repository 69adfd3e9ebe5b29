#include "host/libomp/nowait/ahead.h"

#include "base/backoff.h"
#include "host/libomp/nowait/dependences.h"

enum { ENDING = -1, ROUTINE_SLOTS = 1024, ROUTINE_ALIGNMENT = 16, MOST_SEARCHED = 64 };

// The routines that have made a leader, each with its line. One may displace another.
static _Atomic uint64_t routines[ROUTINE_SLOTS];
static atomic_bool has_routines;

static uint64_t routine_key(const lt_target_task *task) {
  return (uintptr_t)task->routine ^ (uint64_t)task->place.line << 52;
}

static _Atomic uint64_t *routine_slot(const lt_target_task *task) {
  uintptr_t index = (uintptr_t)task->routine / ROUTINE_ALIGNMENT + (uintptr_t)task->place.line;
  return &routines[index % ROUTINE_SLOTS];
}

void lt_ahead_forget_routines(void) {
  if (!atomic_exchange(&has_routines, false)) return;
  for (size_t i = 0; i < ROUTINE_SLOTS; i++) routines[i] = 0;
}

// The nearest in the queue that does not go together with `own`. Null if that is far away.
static const lt_task_dependence *neighbour(const lt_task_dependence *own, bool is_newer) {
  const lt_task_dependence *other = own;
  for (int i = 0; i < MOST_SEARCHED; i++) {
    other = is_newer ? other->newer : other->older;
    if (!other || !lt_dependences_go_together(other->kind, own->kind)) return other;
  }
  return NULL;
}

static bool add_leader(lt_task_run *run, lt_async_work *leader) {
  for (size_t i = 0; i < run->leader_count; i++)
    if (run->leaders[i] == leader) return true;
  if (run->leader_count == LT_MOST_LEADERS) return false;
  run->leaders[run->leader_count++] = leader;
  return true;
}

// Lists the direct predecessors, which follow the others already. False unless all are leaders.
static bool list_leaders(const lt_target_task *task, lt_task_run *run) {
  size_t unmet = 0;
  for (size_t i = 0; i < task->dependence_count; i++) {
    if (task->dependences[i].is_met) continue;
    unmet++;
    const lt_task_dependence *first = neighbour(&task->dependences[i], false), *each = first;
    do {
      if (!each || !each->task->is_leader || each->task->place.line != task->place.line ||
          !add_leader(run, each->task->work))
        return false;
      each = each->older;
    } while (each && lt_dependences_go_together(each->kind, first->kind));
  }
  return unmet == task->blockers; // else it has a gate too
}

bool lt_ahead_admit(lt_target_task *task) {
  if (!task->place.can_park || task->is_ahead || *routine_slot(task) != routine_key(task))
    return false;
  return task->is_ahead = list_leaders(task, &(lt_task_run){0});
}

void lt_ahead_lead(lt_target_task *task, lt_list *admitted) {
  if (!task->work->can_lead || task->has_destructors) return;
  task->is_leader = true;
  *routine_slot(task) = routine_key(task);
  has_routines = true;
  // The first is on all memory, and nearly always shared with every other task.
  for (size_t i = 1; i < task->dependence_count; i++) {
    const lt_task_dependence *first = neighbour(&task->dependences[i], true), *each = first;
    for (int searched = 0; each && searched < MOST_SEARCHED; searched++) {
      if (lt_ahead_admit(each->task)) lt_list_append(admitted, &each->task->in_line);
      each = each->newer;
      if (each && !lt_dependences_go_together(each->kind, first->kind)) break;
    }
  }
}

void lt_ahead_hold_leaders(lt_target_task *task, lt_task_run *run) {
  lt_task_run found = {0};
  list_leaders(task, &found); // since it was admitted, they can only have become fewer
  run->ahead = task;
  for (size_t i = 0; i < found.leader_count; i++) {
    lt_target_task *leader = found.leaders[i]->task;
    int holders = leader->holders;
    while (holders != ENDING &&
           !atomic_compare_exchange_weak(&leader->holders, &holders, holders + 1)) {
    }
    if (holders != ENDING) run->leaders[run->leader_count++] = leader->work;
  }
}

void lt_ahead_release_leaders(lt_task_run *run) {
  while (run->leader_count) run->leaders[--run->leader_count]->task->holders--;
}

// The leaders need only the poller to end, so this wait cannot be part of a cycle.
void lt_ahead_fall_back(lt_task_run *run) {
  if (!run->ahead) return;
  lt_ahead_release_leaders(run);
  *routine_slot(run->ahead) = 0;
  for (lt_backoff backoff = {0}; run->ahead->is_ahead;) lt_backoff_wait(&backoff);
  run->ahead = NULL;
}

bool lt_ahead_test(lt_async_work *work) {
  lt_target_task *task = work->task;
  if (!task) return work->test(work);
  return !task->is_ahead && work->test(work) &&
         atomic_compare_exchange_strong(&task->holders, &(int){0}, ENDING);
}
