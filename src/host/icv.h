// The initial values of OpenMP's internal control variables. The host's runtime cannot tell them
// once the program has changed them, so they come from the environment.
#ifndef LIGHTER_HOST_ICV_H
#define LIGHTER_HOST_ICV_H

#include "host/host.h"

// Those that belong to a task.
typedef struct {
  int threads, dynamic, max_active_levels, default_device;
  unsigned schedule;
  int chunk;
  uintptr_t allocator;
} lt_task_icvs;

typedef struct {
  lt_task_icvs task;
  int thread_limit, teams, teams_thread_limit; // 0 if unset
  bool dynamic_is_forbidden;                   // OMP_DYNAMIC=false, as opposed to unset
} lt_initial_icvs;

// OMP_NUM_THREADS_DEV_2 precedes _DEV, then _ALL, then the plain name.
void lt_icvs_initial(int device_number, int processors, lt_initial_icvs *icvs);

// One of those counts, such as OMP_NUM_TEAMS. 0 if it is unset.
int lt_icvs_initial_count(const char *variable, int device_number);

// OMP_STACKSIZE in bytes, likewise.
size_t lt_icvs_initial_stack_size(int device_number);

lt_policy lt_icvs_initial_policy(void);
int lt_icvs_initial_default_device(void);

#endif
