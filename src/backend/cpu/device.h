// A CPU device, and the images and kernels loaded on it.
#ifndef LIGHTER_BACKEND_CPU_DEVICE_H
#define LIGHTER_BACKEND_CPU_DEVICE_H

#include "backend/backend.h"
#include "base/btree.h"
#include "host/icv.h"
#include "kernel/llvm/convention.h"

#include <stdatomic.h>

// A GPU's usual bound, and the most that omp_get_thread_limit says.
enum { LT_CPU_MOST_THREADS = 1024 };

typedef struct {
  lt_device_place place;
  bool heap_is_checked;
  size_t stack_size;    // OMP_STACKSIZE, or 0
  atomic_int icv_state; // the rest is filled when an image first needs it, as that starts libomp
  lt_initial_icvs icvs;
  int thread_limit;                     // icvs.thread_limit, or the default where that is unset
  atomic_int teams, teams_thread_limit; // ICVs of the device, which a kernel may set for the next
  atomic_bool has_forking_image;
  lt_btree counterparts;                     // by the end of the host's range
  atomic_uint needs_of_counterparts;         // any kernel may call those
  _Atomic uintptr_t *_Atomic detour_targets; // by the detour's number; null while there is none
} lt_cpu_device;

// What an image's imports say about the thread that its code needs. With none of these it imports
// only from system libraries, and cannot tell where it runs.
enum {
  LT_CPU_NEEDS_INITIAL_THREAD = 1,
  LT_CPU_NEEDS_ALL_ICVS = 2,   // it may set ICVs, or depend on more than those for a team's size
  LT_CPU_NEEDS_OWN_TASK = 4,   // a taskwait in it must not see the host's tasks
  LT_CPU_NEEDS_GRID = 8,       // see grid.h
  LT_CPU_CALLS_LIBRARIES = 16, // other than the system's, libomp and Lighter
  LT_CPU_ASKS_THREADS = 32,    // for their number, or a thread's own
  LT_CPU_HAS_DYNAMIC_LOOPS = 64,
  LT_CPU_FORKS = 128,
  LT_CPU_IS_ONE_LOOP = 256, // a kernel for a grid, with no part that one thread runs alone
};

// What forking has done for a loop kernel, by the magnitude of its trip count; see width.h.
typedef struct {
  struct lt_cpu_record {
    _Atomic int64_t balance;
    atomic_uchar pieces; // that a thread's share is worth cutting into, less 1
  } by_magnitude[16];
  atomic_int doublings;
  atomic_bool has_forked, has_seen_teams;
  atomic_bool has_had_wide_team, has_seen_threads; // of a team of several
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
