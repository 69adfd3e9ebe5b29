// Loading the recorder, if `lighter record`, LLVM's variables or the program ask for it.
#ifndef LIGHTER_RUNTIME_RECORDING_H
#define LIGHTER_RUNTIME_RECORDING_H

#include "base/status.h"

// Before a device is opened. These take the loader's lock, and threads may race.
LT_MUST_USE lt_status lt_recording_start(void);

// Whatever the environment says.
LT_MUST_USE lt_status lt_recording_demand(int64_t device, bool saves_results);

#endif
