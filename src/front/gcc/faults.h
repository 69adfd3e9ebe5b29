// Two faults of GCC's, which leave a kernel with a pointer that it cannot use:
//
// - GCC 12 maps no room for s.p in map(s.x, s.p[0:2]).
// - In OpenACC, a pointer that no clause names is copied as plain bytes, with the host's address.
#ifndef LIGHTER_FRONT_GCC_FAULTS_H
#define LIGHTER_FRONT_GCC_FAULTS_H

#include "front/gcc/call.h"

// Mends the plan that has been read from the call, and warns. Under `lighter check` the kernel gets
// the host's address instead, so that there is a finding if it uses that.
void lt_gcc_mend_faults(const lt_gcc_call *call, lt_table *table, lt_plan *plan);

#endif
