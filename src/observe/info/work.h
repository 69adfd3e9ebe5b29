// The lines for copies and launches. They come before the work, so that they show if it hangs.
#ifndef LIGHTER_OBSERVE_INFO_WORK_H
#define LIGHTER_OBSERVE_INFO_WORK_H

#include "watch/event.h"

void lt_info_say_copy(const lt_activity *activity, const lt_operation *copy);
void lt_info_say_launch(const lt_activity *construct);

#endif
