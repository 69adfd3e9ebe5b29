// Inside a use_device_addr region, flang's host code reads the array's descriptor from the address
// that the runtime returned. The device's copy is out of its reach, so it is lent one in host
// memory that describes the device's data.
#ifndef LIGHTER_FRONT_LLVM_LENT_DESCRIPTOR_H
#define LIGHTER_FRONT_LLVM_LENT_DESCRIPTOR_H

#include "front/llvm/maps.h"

// After lt_llvm_maps_return.
LT_MUST_USE lt_status lt_descriptors_lend(const lt_llvm_maps *maps, lt_table *table);

// At the region's end, which passes the same bases.
void lt_descriptors_take_back(const lt_llvm_maps *maps);

#endif
