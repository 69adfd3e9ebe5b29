// The runtime's hold on its observers: a tool, LIBOMPTARGET_INFO and the profile.
#ifndef LIGHTER_RUNTIME_OBSERVING_H
#define LIGHTER_RUNTIME_OBSERVING_H

#include "observe/module.h"

enum { LT_WATCHED_BY_CHECKER = 1, LT_WATCHED_BY_OBSERVERS = 2 };

// The one test that a construct makes when nothing watches it.
extern atomic_uint lt_watchers;

extern const lt_observers *lt_observers_module;

// Where the program called the runtime from. Each entry point that observers hear of sets it.
extern LT_THREAD_LOCAL const void *lt_caller;
#define LT_NOTE_CALLER() (lt_caller = __builtin_return_address(0))

// Null if there are none.
static inline const lt_observers *lt_observing(void) {
  return LT_UNLIKELY(lt_watchers & LT_WATCHED_BY_OBSERVERS) ? lt_observers_module : NULL;
}

// Loads the module if any is wanted, or with `at_all_events`. Comes before a device is opened, and
// not as early as their counting, which libomp asks for before it has started a tool.
LT_MUST_USE lt_status lt_observing_start(bool at_all_events);

// True also before lt_observing_start, and with a libomp that is too old to tell.
bool lt_observing_may_have_tool(void);
// Only if libomp has said so.
bool lt_observing_has_tool(void);

// One operation that a routine does, as an activity of its own.
typedef struct {
  lt_activity activity;
  lt_operation operation;
} lt_routine_event;

// Both do nothing unless there are observers. The caller may add to the operation between them.
void lt_routine_event_begin(lt_routine_event *event, lt_observed_device *device,
                            lt_operation operation);
void lt_routine_event_end(lt_routine_event *event, bool has_failed);

#endif
