// The runtime's hold on the checker, when `lighter check` runs the program.
#ifndef LIGHTER_RUNTIME_CHECKING_H
#define LIGHTER_RUNTIME_CHECKING_H

#include "base/status.h"
#include "check/record.h"

// Whether `lighter check` runs the program.
bool lt_checking_is_wanted(void);

// Loads the module if it is wanted, before any device is offered. Threads may race, with no lock
// held.
LT_MUST_USE lt_status lt_checking_start(void);

// Tells `lighter check`, if it runs the program, that a target region goes unseen. It needs no
// module, and tells of each region once.
LT_COLD void lt_checking_note_unchecked(lt_unchecked_cause cause, const void *region,
                                        const char *site);

#endif
