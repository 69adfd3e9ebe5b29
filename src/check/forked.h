// A forked child shares its parent's workers and their memory, and so must not use them.
#ifndef LIGHTER_CHECK_FORKED_H
#define LIGHTER_CHECK_FORKED_H

#include "check/state.h"

// Fails with the reason, and marks the check as incomplete. `batch` may be null. Needs no lock.
//
// The failure ends the child, and a pool of processes then waits for ever for the lost result. So
// the ancestor that opened the device is killed, unless it ends by itself within a few seconds.
LT_MUST_USE lt_status lt_forked_refuse(const lt_checked_device *device, const lt_batch *batch);

#endif
