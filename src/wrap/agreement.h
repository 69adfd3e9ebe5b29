// Whether images can stand in for each other under one host program.
#ifndef LIGHTER_WRAP_AGREEMENT_H
#define LIGHTER_WRAP_AGREEMENT_H

#include "wrap/bundle.h"

// Compares their entries, their requirements and how their kernels are called.
LT_MUST_USE lt_status lt_agreement_check(const lt_bundle *bundle);

// The newest version that it names, since a device's libraries may be older. 0 if there is none.
unsigned lt_agreement_clang_of(const lt_image *image);

#endif
