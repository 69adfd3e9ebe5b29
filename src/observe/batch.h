// Running a batch in parts, so that its copies and its launch can be timed and named.
#ifndef LIGHTER_OBSERVE_BATCH_H
#define LIGHTER_OBSERVE_BATCH_H

#include "observe/event.h"

lt_status lt_observe_batch(lt_activity *activity, const lt_batch *batch,
                           const lt_observed_device *source);

#endif
