// The host's ICVs that steer offloading.
#ifndef LIGHTER_HOST_POLICY_H
#define LIGHTER_HOST_POLICY_H

#include "host/libomp.h"

// OMP_TARGET_OFFLOAD, numbered as in libomp.
typedef enum { LT_POLICY_DISABLED, LT_POLICY_DEFAULT, LT_POLICY_MANDATORY } lt_policy;

// Starts libomp, which takes a millisecond or more, so no constructor may ask.
lt_policy lt_host_policy(void);

int lt_host_default_device_from_environment(void);

static inline int lt_host_default_device(void) {
  return LT_LIKELY(omp_get_default_device) ? omp_get_default_device()
                                           : lt_host_default_device_from_environment();
}

#endif
