// A CPU device, and the images and kernels loaded on it.
#ifndef LIGHTER_BACKEND_CPU_DEVICE_H
#define LIGHTER_BACKEND_CPU_DEVICE_H

#include "backend/backend.h"
#include "base/btree.h"
#include "base/object.h"
#include "host/icv.h"
#include "image/shared_object.h"
#include "kernel/llvm/convention.h"

#include <stdatomic.h>

// A GPU's usual bound, and the most that omp_get_thread_limit says.
enum { LT_CPU_MOST_THREADS = 1024 };

typedef struct {
  lt_device_place place;
  bool heap_is_checked;
  size_t stack_size;    // OMP_STACKSIZE, or 0
  atomic_int icv_state; // the rest is filled when an image first needs it, by its runtime
  lt_initial_icvs icvs;
  int thread_limit;                     // icvs.thread_limit, or the default where that is unset
  atomic_int teams, teams_thread_limit; // ICVs of the device, which a kernel may set for the next
  int forced_teams;                     // by `lighter replay`, whatever a clause says; else 0
  atomic_bool has_forking_image;
  lt_btree counterparts;                     // by the end of the host's range
  atomic_uint needs_of_counterparts;         // any kernel may call those
  _Atomic uintptr_t *_Atomic detour_targets; // by the detour's number; null while there is none
} lt_cpu_device;

enum { LT_CPU_ICVS_UNREAD, LT_CPU_ICVS_BEING_READ, LT_CPU_ICVS_READ };

LT_COLD void lt_cpu_device_fill_icvs(lt_cpu_device *device, int processors);

static inline void lt_cpu_device_read_icvs(lt_cpu_device *device, int (*count_processors)(void)) {
  if (LT_UNLIKELY(device->icv_state != LT_CPU_ICVS_READ))
    lt_cpu_device_fill_icvs(device, count_processors());
}

// The *needs* of some code are flags that say what it asks of its threads. Those of several pieces
// may be joined by `|`. This one is the back end's, and the others are up to the runtime.
enum { LT_CPU_FORKS = 1 };

// What forking has done for a loop kernel, by the magnitude of its trip count.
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
  const struct lt_cpu_runtime *runtime;
} lt_cpu_kernel;

// Whom a thread works for. The runtime passes it on to the threads of a kernel's teams.
typedef struct {
  lt_cpu_device *device;             // null on a thread that no kernel started
  void *owner;                       // for whoever launches kernels to set
  _Atomic uintptr_t *detour_targets; // the device's, for as long as the thread works for a kernel
} lt_cpu_thread;

extern LT_THREAD_LOCAL lt_cpu_thread lt_cpu_self;

// How kernels run on the host's OpenMP runtime, and what they see of it. A twin has no constructors
// or destructors to run. Other entries are filled, may be called by several threads at once with no
// lock held, and keeps none of its arguments. Those that run an image's code set `lt_cpu_self`
// meanwhile, and return when all its threads are done.
typedef struct lt_cpu_runtime {
  // Redirects a loaded image's imports, and returns its needs. The object is open for writing.
  unsigned (*bind)(const lt_shared_object *shared, const lt_object *object);
  // Those of one kernel, or with a null name of any other function. `find` is `find_global`.
  unsigned (*needs_of)(lt_backend_image *image, unsigned image_needs, const char *name,
                       lt_status (*find)(lt_backend_image *, const char *, size_t, uintptr_t *));
  // After a failure the kernel has not started.
  lt_status (*launch)(const lt_launch *request);
  // Runs a constructor as a kernel of one thread, with the arguments as its entry takes them.
  void (*construct)(lt_cpu_kernel *routine, const uintptr_t *arguments, size_t count);
  // Runs a destructor. The host's runtime may have ended by then.
  void (*destruct)(lt_cpu_device *device, void *entry);
  // How many threads a kernel has when it has the device to itself. Only if some image forks.
  int (*count_threads)(lt_cpu_device *device);
} lt_cpu_runtime;

#endif
