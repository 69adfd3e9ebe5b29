// OpenMP's internal control variables, for a device whose kernels run on the host's libomp.
#ifndef LIGHTER_HOST_ICV_H
#define LIGHTER_HOST_ICV_H

#include "base/compiler.h"

// Those that belong to a task, and that libomp keeps.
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

// libomp cannot tell its initial values once the program has changed them, so these come from the
// environment. OMP_NUM_THREADS_DEV_2 precedes _DEV, then _ALL, then the plain name.
void lt_icvs_initial(int device_number, lt_initial_icvs *icvs);

// One of those counts, such as OMP_NUM_TEAMS, with no call to libomp. 0 if it is unset.
int lt_icvs_initial_count(const char *variable, int device_number);

// OMP_STACKSIZE in bytes, likewise.
size_t lt_icvs_initial_stack_size(int device_number);

// That of the calling task; 0 without libomp.
int lt_icvs_thread_limit(void);

void lt_icvs_read(lt_task_icvs *icvs);

// Only those that decide the size of a team; the others are left as they are.
void lt_icvs_read_team_size(lt_task_icvs *icvs);

// Sets those that differ from `current`.
void lt_icvs_change(const lt_task_icvs *current, const lt_task_icvs *wanted);

#endif
