// The lock, the trace and the failures on demand that every stand-in driver shares.
//
//   STAND_IN_TRACE=FILE     appends one JSON object for each event; "event" names its kind
//   STAND_IN_FAIL=NAME:N    fails the Nth call of that name; with NAME:N+, the later ones too
//   STAND_IN_OVERLAP=N      holds the first kernel back until N are queued, or 10 seconds pass
#ifndef LIGHTER_TESTS_DRIVERS_CORE_CALLS_H
#define LIGHTER_TESTS_DRIVERS_CORE_CALLS_H

#include <stdbool.h>

#define CORE_EXPORT __attribute__((visibility("default")))
#define CORE_FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

// One recursive lock guards the core and the drivers. All other functions of the core need it held.
CORE_EXPORT void core_lock(void);
CORE_EXPORT void core_unlock(void);
// Lets go of the lock, however often this thread holds it, for about 100 microseconds.
CORE_EXPORT void core_pause(void);

// Lets go of the lock too, since a constructor may call the driver with the dynamic loader's.
void *core_find_symbol(const char *name);

// Takes the lock and traces the call. False if the call is to fail.
CORE_EXPORT bool core_enter(const char *name);
CORE_EXPORT void core_leave(const bool *entered);

// The first statement of a driver function. The lock is held until the function returns.
#define CORE_CALL(failure)                                                                         \
  __attribute__((cleanup(core_leave))) const bool may_go_on = core_enter(__func__);                \
  if (!may_go_on) return failure

// `format` gives the other members of the object, as in "\"size\":%zu".
CORE_EXPORT CORE_FORMAT(2) void core_trace(const char *event, const char *format, ...);

// For a use that the vendor documents as wrong. It goes to stderr as well as to the trace, so a
// test fails even if the caller drops the error code. The text must need no escapes in JSON.
CORE_EXPORT CORE_FORMAT(1) void core_reject(const char *format, ...);

// Counts a driver's own objects, such as "stream". What is left at exit is traced as a "leak",
// like memory and modules. `kind` must be a literal.
CORE_EXPORT void core_count(const char *kind, int change);

// Tell of each kernel when it is queued, and ask before it is taken from its queue. The second may
// pause, so look at the queue again afterwards.
CORE_EXPORT void core_kernel_queued(void);
CORE_EXPORT void core_await_overlap(void);

#endif
