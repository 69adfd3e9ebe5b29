// Deciding what a fault in the worker means, and how the faulting thread goes on.
#ifndef LIGHTER_CHECK_JUDGE_H
#define LIGHTER_CHECK_JUDGE_H

#include "check/state.h"

// An lt_fault_judge, whose argument is the checked device.
bool lt_check_judge(void *device, const lt_fault *fault, lt_verdict *verdict);

#endif
