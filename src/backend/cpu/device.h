// A CPU device, and the images and kernels loaded on it.
#ifndef LIGHTER_BACKEND_CPU_DEVICE_H
#define LIGHTER_BACKEND_CPU_DEVICE_H

#include "backend/backend.h"
#include "backend/convention.h"
#include "base/btree.h"
#include "host/icv.h"

#include <stdatomic.h>

// A GPU's usual bounds. Larger requests are cut down to them.
enum { LT_CPU_MOST_TEAMS = 65536, LT_CPU_MOST_THREADS = 1024 };

typedef struct {
  lt_device_place place;
  atomic_int icv_state; // the rest is filled when an image first needs it, as that starts libomp
  lt_initial_icvs icvs;
  atomic_int teams, teams_thread_limit; // ICVs of the device, which a kernel may set for the next
  lt_btree counterparts;                // by the end of the host's range
} lt_cpu_device;

// What an image's imports say about the thread that its code needs. With none of these it imports
// only from system libraries, and cannot tell where it runs.
enum {
  LT_CPU_NEEDS_INITIAL_THREAD = 1,
  LT_CPU_NEEDS_ALL_ICVS = 2,    // it may set ICVs, or depend on more than those for a team's size
  LT_CPU_NEEDS_OWN_TASK = 4,    // a taskwait in it must not see the host's tasks
  LT_CPU_NEEDS_GRID = 8,        // see grid.h
  LT_CPU_NEEDS_MANY_TEAMS = 16, // such a kernel may have no parallelism but that of its teams
};

// How cheap a loop kernel's recent launches were; see width.h.
typedef struct {
  _Atomic int64_t credit, cycles_with_team;
  _Atomic uint64_t trip_count;
} lt_cpu_history;

typedef struct lt_cpu_kernel {
  void *entry;
  lt_cpu_device *device;
  unsigned needs;
  lt_cpu_history history;
  lt_convention convention;
  struct lt_cpu_kernel *next; // in its image
} lt_cpu_kernel;

#endif
