// From GCC's map kinds to items.
#ifndef LIGHTER_FRONT_GCC_MAPS_H
#define LIGHTER_FRONT_GCC_MAPS_H

#include "front/gcc/call.h"

// Fills a plan that has just been begun. A kernel gets one parameter for each map.
LT_MUST_USE lt_status lt_gcc_maps_read(const lt_gcc_call *call, lt_plan *plan);

// Whether a kernel finds this data through the maps that follow, as it does a Fortran argument. For
// `deviceptr` the address is then the device's own, where in C it is that of the pointer.
bool lt_gcc_maps_is_reached_indirectly(const lt_gcc_maps *maps, size_t index);

// After a data region has begun: gives the program the device addresses that it has asked for.
void lt_gcc_maps_return(const lt_gcc_call *call, const lt_plan *plan);

// What one of that plan's items becomes at the region's end. False if it has no part there.
bool lt_gcc_item_at_end(lt_item *item);

#endif
