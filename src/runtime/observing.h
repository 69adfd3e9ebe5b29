// The runtime's hold on its observers: a tool, LIBOMPTARGET_INFO and the profile.
#ifndef LIGHTER_RUNTIME_OBSERVING_H
#define LIGHTER_RUNTIME_OBSERVING_H

#include "observe/module.h"

// Null until it has started.
extern const lt_observers *_Atomic lt_observers_module;

// Loads the module if any is wanted, or with `at_all_events`. Comes before a device is opened, and
// not as early as their counting, which libomp asks for before it has started a tool.
LT_MUST_USE lt_status lt_observing_start(bool at_all_events);

// True also before lt_observing_start, and with a libomp that is too old to tell.
bool lt_observing_may_have_tool(void);
// Only if libomp has said so.
bool lt_observing_has_tool(void);

#endif
