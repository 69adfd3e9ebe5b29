// The one way in for every form of the target and data entry points.
#ifndef LIGHTER_ABI_CONSTRUCT_H
#define LIGHTER_ABI_CONSTRUCT_H

#include "abi/maps.h"
#include "host/libomp.h"

typedef struct {
  const lt_ident *ident; // may be null
  int64_t device;
  // libomp runs a nowait construct as a task once its dependences are met, so it may block.
  bool is_deferred;
  lt_abi_maps maps;
} lt_abi_call;

// Nonzero makes the program run the region on the host.
int lt_abi_target(const lt_abi_call *call, const void *region, lt_launch *launch);

void lt_abi_data(const lt_abi_call *call, lt_construct_kind kind);

#endif
