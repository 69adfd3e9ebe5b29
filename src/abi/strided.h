// Strided sections in target update, as clang describes them.
#ifndef LIGHTER_ABI_STRIDED_H
#define LIGHTER_ABI_STRIDED_H

#include "abi/maps.h"

// `item` is the map at `index`, whose `begin` points at clang's records. The plan has room for it.
LT_MUST_USE lt_status lt_abi_add_strided(const lt_abi_maps *maps, size_t index, lt_item item,
                                         lt_plan *plan);

#endif
