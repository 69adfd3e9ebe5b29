// A program that has libgomp inside it, where Lighter cannot take its place.
#ifndef LIGHTER_TOOLS_STATIC_GOMP_H
#define LIGHTER_TOOLS_STATIC_GOMP_H

#include "base/status.h"

// Fails, with what to do, if a word of the command names one.
LT_MUST_USE lt_status lt_static_gomp_check(char **command);

#endif
