// The data-op and submit events.
#ifndef LIGHTER_OBSERVE_OMPT_OPERATIONS_H
#define LIGHTER_OBSERVE_OMPT_OPERATIONS_H

#include "watch/event.h"

void lt_ompt_operation_begin(lt_activity *activity, lt_operation *operation);
void lt_ompt_operation_end(lt_activity *activity, lt_operation *operation);

#endif
