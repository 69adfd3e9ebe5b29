#include "check/stack.h"

#include "base/intern.h"
#include "base/object.h"

#include <unwind.h>

typedef struct {
  uintptr_t address, frame_end;
} search;

static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *frame, void *argument) {
  search *wanted = argument;
  uintptr_t return_slot = _Unwind_GetCFA(frame) - sizeof(void *);
  if (return_slot <= wanted->address) return _URC_NO_REASON;
  wanted->frame_end = return_slot;
  return _URC_END_OF_STACK;
}

size_t lt_stack_bytes_within(lt_range range, const void *site) {
  // Unwinding takes microseconds, and a construct tends to map the same again.
  static uint64_t found_sound[256];
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  if (range.address - here > LT_GIB) return range.size;
  uint64_t parts[] = {range.address, range.size, here, (uintptr_t)site};
  uint64_t key = lt_hash(parts, sizeof parts), *known = &found_sound[key / 2 % 256];
  search wanted = {range.address, UINTPTR_MAX};
  if (*known != key) {
    lt_mutex_lock(&lt_object_walk_lock); // before glibc 2.35, unwinding walks the loader's list
    _Unwind_Backtrace(look_at_frame, &wanted);
    lt_mutex_unlock(&lt_object_walk_lock);
  }
  size_t within = LT_MIN(range.size, wanted.frame_end - range.address);
  if (within == range.size) *known = key;
  return within;
}
