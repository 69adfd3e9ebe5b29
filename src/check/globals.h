// Declare target variables. They lie in their image and have no guards, but when the host has
// changed one, its pages are closed for a launch to see whether the kernel reads it.
// Under the checker's lock.
#ifndef LIGHTER_CHECK_GLOBALS_H
#define LIGHTER_CHECK_GLOBALS_H

#include "check/trial.h"

void lt_globals_add(lt_checked_device *device, const char *symbol, uintptr_t host, lt_range copy);

// Once the image's constructors have run. Lets go of the lock meanwhile.
void lt_globals_take_first_values(lt_checked_device *device, const lt_check_image *image);

void lt_globals_remove(lt_checked_device *device, const lt_check_image *image);

// Lists in the launch the pages that must be closed for it.
void lt_globals_find_changed(lt_check_launch *launch);

// False if the fault is on no such page, nor on one that was closed to find overruns.
bool lt_globals_judge(const lt_trial *trial);

#endif
