// Kernels that cannot go on, and workers that die without a word. Under the checker's lock.
#ifndef LIGHTER_CHECK_CRASH_H
#define LIGHTER_CHECK_CRASH_H

#include "check/trial.h"

// For a fault that nothing else explains. False once it is reported.
bool lt_crash_judge(const lt_trial *trial);

// Reports a crash of the worker that it could not tell of itself. `launch`, if not null, has just
// failed. False if a signal of any kind has ended the worker.
bool lt_crash_check_worker(lt_checked_device *device, const lt_check_launch *launch);

#endif
