// How the runtime tells `lighter run` that it was used: one datagram to a socket with no file.
// Unlike an inherited descriptor, the name survives shells and Python's subprocess module.
#ifndef LIGHTER_BASE_USAGE_H
#define LIGHTER_BASE_USAGE_H

#include "base/status.h"

// Opens the socket and names it in the environment that children inherit.
LT_MUST_USE lt_status lt_usage_listen(int *listener);

bool lt_usage_was_reported(int listener);

// Does nothing outside `lighter run`, and never blocks.
void lt_usage_report(void);

#endif
