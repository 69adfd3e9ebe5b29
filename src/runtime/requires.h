// What the program's requires directives ask of devices. All of this needs the registry's lock.
#ifndef LIGHTER_RUNTIME_REQUIRES_H
#define LIGHTER_RUNTIME_REQUIRES_H

#include "runtime/device.h"
#include "runtime/library.h"

// Each unit from clang 14 to 18 makes this call just before its library registers.
void lt_requires_note_call(uint64_t requirements);

// For a library that has just been added, which also takes over this thread's calls. Warns where
// it disagrees with other code, or asks too much of a device that has a number.
void lt_requires_admit(lt_library *library);
void lt_requires_withdraw(const lt_library *library);

// The same warnings, for calls of this thread that no registration followed.
void lt_requires_settle_calls(void);

// What a device lacks of all that is required.
uint64_t lt_requires_unmet(const lt_device_traits *traits);

// "'./app' requires unified_shared_memory", for some of those bits.
lt_label lt_requires_describe(uint64_t requirements);

// Fails if the device with that number lacks something that the library requires.
LT_MUST_USE lt_status lt_requires_check(const lt_library *library, int number);

// Decides whether the device's maps copy.
void lt_requires_set_sharing(lt_device *device);

#endif
