// The lines that open a construct: its place, and its items as the compiler gave them.
#ifndef LIGHTER_OBSERVE_INFO_ARGUMENTS_H
#define LIGHTER_OBSERVE_INFO_ARGUMENTS_H

#include "watch/event.h"

void lt_info_say_arguments(const lt_activity *construct);

#endif
