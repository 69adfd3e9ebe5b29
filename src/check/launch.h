// The start and the end of a checked launch. Both take the checker's lock.
//
// Faults cost time, so a device has a credit of them that grows with the clock. A kernel's first
// launches are always looked at closely, and later ones as far as the credit goes.
#ifndef LIGHTER_CHECK_LAUNCH_H
#define LIGHTER_CHECK_LAUNCH_H

#include "check/state.h"

enum { LT_FULL_CREDIT = 8000 };

// `launch` is zeroed. lt_launch_end follows, also after a failure.
LT_MUST_USE lt_status lt_launch_begin(lt_checked_device *device, const lt_remote_kernel *kernel,
                                      lt_check_launch *launch);
void lt_launch_end(lt_check_launch *launch);

#endif
