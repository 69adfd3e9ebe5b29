#include "work.h"

#include <stdlib.h>

static work *oldest, *newest;
static size_t work_count;
// A handler may look at signals, and a kernel may let go of the lock.
static bool is_running;

void submit_work(work *added, size_t count, const hsa_signal_t *awaited, hsa_signal_t completion) {
  added->awaited = allocate((count + 1) * sizeof(signal_state *));
  for (size_t i = 0; i < count; i++) {
    signal_state *state = look_up(SIGNAL, awaited[i].handle);
    if (!state) continue;
    state->watchers++;
    added->awaited[added->awaited_count++] = state;
  }
  if ((added->completion = look_up(SIGNAL, completion.handle))) {
    added->completion->producers++;
    added->completion->newest_producer = added;
    added->completion->polls = 0;
  }
  added->older = newest;
  *(newest ? &newest->newer : &oldest) = added;
  newest = added;
  work_count++;
  if (added->is_kernel) core_kernel_queued();
}

void drop_work(work *dropped) {
  *(dropped->older ? &dropped->older->newer : &oldest) = dropped->newer;
  *(dropped->newer ? &dropped->newer->older : &newest) = dropped->older;
  work_count--;
  for (size_t i = 0; i < dropped->awaited_count; i++) dropped->awaited[i]->watchers--;
  signal_state *completion = dropped->completion;
  if (completion) {
    work *other = --completion->producers ? newest : NULL;
    while (other && other->completion != completion) other = other->older;
    completion->newest_producer = other;
  }
  free((void *)dropped->awaited);
  free(dropped);
}

// The work itself if it can run, else something that it must follow; null if only the host can
// unblock it.
static work *step_back(work *asked) {
  if (asked->is_hung) return NULL;
  work *before = asked->predecessor ? asked->predecessor(asked) : NULL;
  if (before) return before;
  for (size_t i = 0; i < asked->awaited_count; i++) {
    const signal_state *state = asked->awaited[i];
    if (!holds(state->value, asked->condition, asked->compared))
      return state->newest_producer == asked ? NULL : state->newest_producer;
  }
  return asked;
}

static work *choose(work *goal) {
  // The count bounds a walk around a cycle.
  for (size_t steps = 0; goal && steps <= work_count; steps++) {
    work *before = step_back(goal);
    if (before == goal) return goal;
    goal = before;
  }
  // Any handler might be the one that sets the signal.
  work *other = oldest;
  while (other && step_back(other) != other) other = other->newer;
  return other;
}

bool advance_work(work *goal) {
  static bool has_awaited_overlap;
  work *chosen = is_running ? NULL : choose(goal);
  if (!chosen) return false;
  if (chosen->is_kernel && !has_awaited_overlap) {
    core_await_overlap();
    return has_awaited_overlap = true;
  }
  is_running = true;
  outcome result = chosen->run(chosen);
  is_running = false;
  chosen->is_hung = result == HUNG;
  if (result == HUNG || result == GOES_ON) return true;
  if (chosen->completion)
    chosen->completion->value = result == FAILED ? -1 : chosen->completion->value - 1;
  drop_work(chosen);
  return true;
}

bool work_uses(uintptr_t address, size_t size) {
  for (const work *each = oldest; each; each = each->newer)
    if (each->uses && step_back((work *)each) && each->uses(each, address, size)) return true;
  return false;
}
