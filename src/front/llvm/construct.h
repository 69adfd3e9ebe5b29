// The one way in for every form of the target and data entry points.
#ifndef LIGHTER_FRONT_LLVM_CONSTRUCT_H
#define LIGHTER_FRONT_LLVM_CONSTRUCT_H

#include "front/llvm/maps.h"
#include "host/libomp/libomp.h"

typedef struct {
  const lt_ident *ident; // may be null
  int64_t device;
  bool is_deferred; // it has `nowait`, and so is called from a task whose dependences are met
  lt_llvm_maps maps;
} lt_llvm_call;

// Nonzero makes the program run the region on the host.
int lt_llvm_target(const lt_llvm_call *call, const void *region, lt_launch *launch);

void lt_llvm_data(const lt_llvm_call *call, lt_construct_kind kind);

#endif
