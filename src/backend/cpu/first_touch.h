// Linux puts a page in the memory nearest to the thread that first writes it. A league gives each
// thread one contiguous share of a loop, so the same threads bring in those shares of a large
// array.
#ifndef LIGHTER_BACKEND_CPU_FIRST_TOUCH_H
#define LIGHTER_BACKEND_CPU_FIRST_TOUCH_H

#include "backend/cpu/device.h"
#include "base/pages.h"

#define LT_CPU_LEAST_TO_SHARE LT_HUGE_PAGE

// For a copy to the device or a fill, of at least that size. If its pages are new, the league's
// threads write them first. True if they have also carried it out.
bool lt_cpu_touch_first(lt_cpu_device *device, const lt_op *op);

#endif
