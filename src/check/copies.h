// The copies and fills of a batch. Under the checker's lock.
#ifndef LIGHTER_CHECK_COPIES_H
#define LIGHTER_CHECK_COPIES_H

#include "check/state.h"

// Reports the first that reaches outside live device memory, or takes that for the host's, and
// fails. Otherwise notes what each does to its block, before it is carried out.
LT_MUST_USE lt_status lt_copies_check(lt_checked_device *device, const lt_batch *batch);

// Once they have been carried out.
void lt_copies_note_fetches(lt_checked_device *device, const lt_batch *batch);

#endif
