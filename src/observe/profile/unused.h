// Copies to a device that no kernel has had the chance to read yet. The caller holds the recorder's
// lock.
#ifndef LIGHTER_OBSERVE_PROFILE_UNUSED_H
#define LIGHTER_OBSERVE_PROFILE_UNUSED_H

#include "observe/profile/repeats.h"

// `repeat` is the waste that it already counts as, or LT_WASTE_COUNT.
void lt_unused_note_copy(const lt_counted *copy, lt_waste repeat);

// Counts those that lie wholly within the range as this waste.
void lt_unused_lose(int device, lt_range range, lt_waste waste);

// Something reads the range, and with SIZE_MAX bytes from 0, may read anything.
void lt_unused_use(int device, lt_range range);

void lt_unused_forget(void);

#endif
