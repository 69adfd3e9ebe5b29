// Inside a use_device_addr region, flang's host code reads the array's descriptor from the address
// that the runtime returned. The device's copy is out of its reach, so it is lent one in host
// memory that describes the device's data.
#ifndef LIGHTER_ABI_LENT_DESCRIPTOR_H
#define LIGHTER_ABI_LENT_DESCRIPTOR_H

#include "abi/maps.h"

// After lt_abi_maps_return.
LT_MUST_USE lt_status lt_descriptors_lend(const lt_abi_maps *maps, lt_table *table);

// At the region's end, which passes the same bases.
void lt_descriptors_take_back(const lt_abi_maps *maps);

#endif
