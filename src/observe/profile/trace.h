// A profile in Chrome's trace format, for `lighter profile --trace` and LIBOMPTARGET_PROFILE.
#ifndef LIGHTER_OBSERVE_PROFILE_TRACE_H
#define LIGHTER_OBSERVE_PROFILE_TRACE_H

#include "observe/profile/format.h"

#include <stdio.h>

// Leaves out events that are shorter than `shortest_ns`.
void lt_trace_write(FILE *out, const lt_profile *profile, uint64_t shortest_ns);

#endif
