// Target tasks and dependences, which libomp schedules.
#ifndef LIGHTER_HOST_TASK_H
#define LIGHTER_HOST_TASK_H

#include "base/status.h"
#include "host/libomp.h"

typedef struct {
  void (*run)(void *argument);
  const void *argument; // the task gets a copy
  size_t argument_size;
  int depend_count;
  void *const *depend_objects; // omp_depend_t values
} lt_deferred;

LT_MUST_USE lt_status lt_host_defer(const lt_deferred *work);

void lt_host_wait_for(const lt_ident *ident, int32_t thread, int32_t count, lt_dependence *list);

#endif
