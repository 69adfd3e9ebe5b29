// Whether the host may run the regions of a library that has no image for a device.
#ifndef LIGHTER_RUNTIME_LINK_HOST_COPIES_H
#define LIGHTER_RUNTIME_LINK_HOST_COPIES_H

#include "runtime/loaded.h"

// Fails if the library's code can reach a variable that another's image has on the device. No call
// says which variables a region uses, so this answers for all. Needs the registry's lock.
LT_MUST_USE lt_status lt_host_copies_check(lt_load *misfit);

#endif
