// What libomp knows of the tool: its callbacks, its tasks' data, and what it has been told.
#ifndef LIGHTER_OBSERVE_OMPT_TOOL_H
#define LIGHTER_OBSERVE_OMPT_TOOL_H

#include "observe/observer.h"
#include "observe/ompt/interface.h"

void lt_tool_connect(lt_ompt_lookup *lookup, int initial_device);

// From here on the tool has no callbacks. Its code may be gone.
void lt_tool_disconnect(void);
bool lt_tool_is_connected(void);

// Null if there is none. Asked at each event, since a tool may change its callbacks at any time.
// Not for target_map or device_unload: libomp keeps those, but has answered ompt_set_never.
lt_ompt_function *lt_tool_callback(unsigned event);
#define LT_TOOL_CALLBACK(EVENT, event)                                                             \
  ((lt_ompt_callback_##event *)lt_tool_callback(LT_OMPT_CALLBACK_##EVENT))

// Of the task that this thread runs; null if libomp does not tell.
lt_ompt_data *lt_tool_task_data(void);

int lt_tool_host_number(const lt_watched_device *device);

// For a target region or an operation; never 0.
uint64_t lt_tool_new_id(void);

// From lt_now_ns to omp_get_wtime.
double lt_tool_wall_time(uint64_t ns);

#endif
