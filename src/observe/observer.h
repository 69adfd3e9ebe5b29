// The observers within the module.
#ifndef LIGHTER_OBSERVE_OBSERVER_H
#define LIGHTER_OBSERVE_OBSERVER_H

#include "base/clock.h"
#include "observe/module.h"

// Each returns null if it is not wanted.
const lt_watcher *lt_ompt_start(lt_ompt_lookup *lookup, int initial_device);
const lt_watcher *lt_info_start(void);
const lt_watcher *lt_recorder_start(void);

// This one is wanted from now on.
const lt_watcher *lt_info_set(uint32_t flags);

void lt_info_dump_on_request(int number, const lt_watched_device *device);

void lt_ompt_tool_ended(void);

#endif
