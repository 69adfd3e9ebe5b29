// For `lighter check`: seeing the calls of libgomp with which a program waits for its tasks.
#ifndef LIGHTER_HOST_LIBGOMP_WAITS_H
#define LIGHTER_HOST_LIBGOMP_WAITS_H

#include <stdbool.h>

// The first call leads them through order.h. False if one might be missed.
bool lt_gomp_waits_are_seen(void);

#endif
