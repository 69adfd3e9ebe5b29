#include "observe/dispatch.h"

const lt_observer *_Atomic lt_wanted_observers[LT_OBSERVER_COUNT];

void lt_dispatch_begin_operation(lt_activity *activity, lt_operation *operation) {
  LT_TELL(begin_operation, activity, operation)
}

void lt_dispatch_end_operation(lt_activity *activity, lt_operation *operation) {
  LT_TELL(end_operation, activity, operation)
}

bool lt_dispatch_wants_single_operations(void) {
  for (size_t each = 0; each < LT_OBSERVER_COUNT; each++)
    if (lt_wanted_observers[each] && lt_wanted_observers[each]->wants_single_operations)
      return true;
  return false;
}
