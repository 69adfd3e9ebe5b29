// What the runtime's own copies do to the marks on the host's memory. Under the checker's lock.
#ifndef LIGHTER_CHECK_HOST_COPIES_H
#define LIGHTER_CHECK_HOST_COPIES_H

#include "check/state.h"

// Before a batch's copies are carried out, and after.
void lt_marks_begin_copies(lt_checked_device *device, const lt_batch *batch);
void lt_marks_end_copies(lt_checked_device *device, const lt_batch *batch);

#endif
