// Passing each event to the observers that are wanted.
#ifndef LIGHTER_OBSERVE_DISPATCH_H
#define LIGHTER_OBSERVE_DISPATCH_H

#include "observe/observer.h"

// These take no time stamps.
void lt_dispatch_begin_operation(lt_activity *activity, lt_operation *operation);
void lt_dispatch_end_operation(lt_activity *activity, lt_operation *operation);

bool lt_dispatch_wants_single_operations(void);

#endif
