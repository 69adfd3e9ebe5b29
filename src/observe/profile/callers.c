#include "observe/profile/callers.h"

#include "base/object.h"

#include <stdlib.h>
#include <unwind.h>

enum { STEPS = 16384, DEEPEST_SLOT = 512 };

// The paths make a tree. A step says which slot to read next, and what is read leads to the next
// key. A key of 0 marks a free place.
typedef struct {
  uint64_t key;
  const uintptr_t *slot; // null at the end of a path
  uint32_t value;
} step;

static step *steps;
static size_t steps_used;

typedef struct {
  uintptr_t first;
  const uintptr_t *floor; // the end of the frame that was last looked at
  lt_callers *found;
} walk;

__attribute__((no_sanitize("address"), noinline)) static uintptr_t peek(const uintptr_t *slot) {
  return *slot;
}

// On x86-64 it is the frame's last word. Elsewhere it lies among the saved registers.
static const uintptr_t *find_slot(const uintptr_t *floor, const uintptr_t *end, uintptr_t address) {
  for (size_t depth = 1; depth <= DEEPEST_SLOT && end - depth >= floor; depth++)
    if (peek(end - depth) == address) return end - depth;
  return NULL;
}

static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *frame, void *argument) {
  walk *so_far = argument;
  lt_callers *found = so_far->found;
  uintptr_t address = _Unwind_GetIP(frame);
  const uintptr_t *end = (const uintptr_t *)_Unwind_GetCFA(frame);
  if (address && (found->count || address == so_far->first)) {
    found->returns[found->count] = address;
    found->slots[found->count++] = find_slot(so_far->floor, end, address);
  }
  so_far->floor = end;
  return found->count == LT_MOST_CALLERS ? _URC_END_OF_STACK : _URC_NO_REASON;
}

void lt_callers_find(const void *first, lt_callers *found) {
  found->count = 0;
  lt_mutex_lock(&lt_object_walk_lock); // before glibc 2.35, unwinding walks the loader's list
  _Unwind_Backtrace(look_at_frame, &(walk){(uintptr_t)first, __builtin_frame_address(0), found});
  lt_mutex_unlock(&lt_object_walk_lock);
}

// The key's place, or a free one.
static step *step_for(uint64_t key) {
  size_t place = key / 2 % STEPS;
  while (steps[place].key && steps[place].key != key) place = (place + 1) % STEPS;
  return &steps[place];
}

void lt_callers_remember(uint64_t key, const lt_callers *found, uint32_t value) {
  for (size_t i = 0; i < found->count; i++)
    if (!found->slots[i]) return;
  if (steps_used > STEPS / 2) lt_callers_forget(false);
  if (!steps && !(steps = calloc(STEPS, sizeof *steps))) return;
  for (size_t i = 0; i <= found->count; i++) {
    step *next = step_for(key);
    steps_used += !next->key;
    *next = i < found->count ? (step){key, found->slots[i], 0} : (step){key, NULL, value};
    if (i < found->count) key = lt_callers_mix(key, found->returns[i]);
  }
}

uint32_t lt_callers_recall(uint64_t key) {
  if (!steps) return 0;
  const step *next = step_for(key);
  while (next->slot) next = step_for(lt_callers_mix(next->key, peek(next->slot)));
  return next->value;
}

void lt_callers_forget(bool is_child) {
  if (!is_child) free(steps);
  steps = NULL;
  steps_used = 0;
}
