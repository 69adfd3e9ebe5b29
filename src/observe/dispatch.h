// Passing each event to the observers that are wanted.
#ifndef LIGHTER_OBSERVE_DISPATCH_H
#define LIGHTER_OBSERVE_DISPATCH_H

#include "observe/observer.h"

enum { LT_OBSERVER_OMPT, LT_OBSERVER_INFO, LT_OBSERVER_RECORDER, LT_OBSERVER_COUNT };

extern const lt_observer *_Atomic lt_wanted_observers[LT_OBSERVER_COUNT]; // null for the others

#define LT_TELL(event, ...)                                                                        \
  for (size_t each = 0; each < LT_OBSERVER_COUNT; each++) {                                        \
    const lt_observer *observer =                                                                  \
        atomic_load_explicit(&lt_wanted_observers[each], memory_order_acquire);                    \
    if (observer && observer->event) observer->event(__VA_ARGS__);                                 \
  }

// These take no time stamps.
void lt_dispatch_begin_operation(lt_activity *activity, lt_operation *operation);
void lt_dispatch_end_operation(lt_activity *activity, lt_operation *operation);

bool lt_dispatch_wants_single_operations(void);

#endif
