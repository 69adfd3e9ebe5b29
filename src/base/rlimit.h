// The limits that `ulimit` and batch systems put on a process.
#ifndef LIGHTER_BASE_RLIMIT_H
#define LIGHTER_BASE_RLIMIT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

// SIZE_MAX if there is none.
static inline size_t lt_rlimit(__rlimit_resource_t resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

#endif
