// omp_pause_resource for devices.
#ifndef LIGHTER_RUNTIME_PAUSE_H
#define LIGHTER_RUNTIME_PAUSE_H

#include "base/compiler.h"

// A soft pause gives back the pooled memory. A hard one also drops the mappings, the program's
// device memory and the loaded code, so that the next use starts afresh; it is refused, with
// false, while any construct is in progress. The range of device numbers is inclusive.
bool lt_pause_devices(int first, int last, bool is_hard);

#endif
