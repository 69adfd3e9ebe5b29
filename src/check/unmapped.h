// Kernels that use the host's addresses. Under the checker's lock.
//
// The worker is lent a copy of each such page, and what it changes goes back once no kernel runs.
// So the program goes on as it would on a CPU device, and one run shows all its mistakes.
#ifndef LIGHTER_CHECK_UNMAPPED_H
#define LIGHTER_CHECK_UNMAPPED_H

#include "check/trial.h"

// Whether the address is the host's, another device's, or null.
bool lt_unmapped_is_hosts(const lt_trial *trial);

// False if the kernel cannot go on.
bool lt_unmapped_judge(const lt_trial *trial);

// When no kernel runs on the device.
void lt_unmapped_take_back(lt_checked_device *device);

#endif
