// The entry points for OpenMP's constructs.
#include "front/gcc/openmp.h"
#include "front/gcc/construct.h"
#include "front/gcc/export.h"
#include "host/libgomp/order.h"
#include "host/libgomp/waits.h"
#include "host/root_thread.h"
#include "runtime/dispatch.h"

#include <errno.h>

enum { DEFAULT_DEVICE = -1, HOST_DEVICE = -2, IS_NOWAIT = 1, IS_EXIT = 2 };

static int device_of(int given) {
  if (given == HOST_DEVICE) return LT_GCC_HOST;
  return lt_gcc_device_number(given == DEFAULT_DEVICE ? lt_libgomp_default_device() : given);
}

// The list ends with null. A word names a kind of device and a subject, and a large value follows.
static lt_launch read_launch(void *const *words) {
  enum { DEVICE_KIND = 0x7f, VALUE_FOLLOWS = 0x80, SUBJECT = 0xff00, VALUE_SHIFT = 16 };
  enum { THREAD_LIMIT = 0x200 };
  lt_launch launch = {0}; // the kernel asks for its teams itself
  while (words && *words) {
    intptr_t word = (intptr_t)*words++;
    intptr_t value = word & VALUE_FOLLOWS ? (intptr_t)*words++ : word >> VALUE_SHIFT;
    if ((word & (DEVICE_KIND | SUBJECT)) == THREAD_LIMIT && value > 0)
      launch.threads = (int32_t)LT_MIN(value, INT32_MAX);
  }
  return launch;
}

typedef struct {
  lt_gcc_call call;
  lt_launch launch;
} construct;

// The construct with copies of its arrays and its firstprivate data, as one block.
static construct *copy_of(const construct *given) {
  const lt_gcc_maps *maps = &given->call.maps;
  size_t size = sizeof *given + maps->count * (sizeof(void *) + sizeof(size_t) + sizeof(uint16_t));
  size_t lists_end = size;
  for (size_t i = 0; i < maps->count; i++)
    if (lt_gcc_kind(maps, i) == LT_GCC_FIRSTPRIVATE)
      size += maps->sizes[i] + ((size_t)1 << (maps->kinds[i] >> 8));
  construct *copy = malloc(size);
  if (!copy) lt_stop(given->call.site, lt_out_of_memory());
  void **addresses = (void **)(copy + 1);
  size_t *sizes = (size_t *)(addresses + maps->count);
  uint16_t *kinds = (uint16_t *)(sizes + maps->count);
  uintptr_t next = (uintptr_t)copy + lists_end;
  for (size_t i = 0; i < maps->count; i++) {
    addresses[i] = maps->addresses[i], sizes[i] = maps->sizes[i], kinds[i] = maps->kinds[i];
    if (lt_gcc_kind(maps, i) != LT_GCC_FIRSTPRIVATE || !addresses[i]) continue;
    next = lt_round_up(next, (size_t)1 << (kinds[i] >> 8));
    addresses[i] = memcpy((void *)next, addresses[i], sizes[i]);
    next += sizes[i];
  }
  *copy = *given;
  copy->call.maps = (lt_gcc_maps){maps->count, addresses, sizes, kinds};
  return copy;
}

static void run_as_initial_task(void *argument) {
  const construct *own = argument;
  own->call.kernel((void *)own->call.maps.addresses);
  lt_libgomp.GOMP_teams(1, UINT_MAX); // which leaves the thread outside any league
}

// Where offloading is mandatory, a libgomp with no devices refuses to run anything.
static void run_on_host(const construct *met) {
  const lt_gcc_maps *maps = &met->call.maps;
  if (lt_libgomp_host.policy() != LT_POLICY_MANDATORY) {
    enum { THREAD_LIMIT_FOLLOWS = 0x280 };
    void *words[] = {(void *)THREAD_LIMIT_FOLLOWS, (void *)(intptr_t)met->launch.threads, NULL};
    lt_libgomp.GOMP_target_ext(HOST_DEVICE, met->call.kernel, maps->count, maps->addresses,
                               maps->sizes, maps->kinds, 0, NULL, words);
    return;
  }
  construct *own = copy_of(met);
  if (!lt_root_thread_run(run_as_initial_task, own))
    lt_stop(met->call.site, lt_fail("cannot start a thread for the region: %s", strerror(errno)));
  free(own);
}

static void run(void *argument) {
  construct *met = argument;
  if (!lt_gcc_run(&met->call, met->call.kernel ? &met->launch : NULL) && met->call.kernel)
    run_on_host(met);
}

static void run_copy(void *copy) {
  run(copy);
  free(copy);
}

// Outside a parallel region, libgomp has no thread that could run a task later.
static void meet(construct *met, unsigned flags, void **dependences) {
  met->call.is_deferred = flags & IS_NOWAIT;
  lt_gcc_meet(&met->call);
  if (met->call.is_deferred && lt_libgomp.omp_get_level()) {
    lt_libgomp_run_task(run_copy, copy_of(met), true, dependences);
  } else if (met->call.is_deferred && (lt_watchers & 1U << LT_WATCHER_CHECKER) &&
             lt_gomp_waits_are_seen()) {
    if (dependences) lt_libgomp.GOMP_taskwait_depend(dependences);
    lt_gomp_order_begin_nowait(dependences, met->call.caller);
    run(met);
    lt_gomp_order_end();
  } else {
    lt_libgomp_run_task(run, met, false, dependences);
  }
}

#define MAPS size_t count, void **addresses, const size_t *sizes, const uint16_t *kinds
#define CALL(its_kind, ...)                                                                        \
  {(its_kind), .device = device_of(device), .maps = {count, addresses, sizes, kinds},              \
   .caller = LT_GCC_CALLER, __VA_ARGS__}

LT_GCC_ENTRY(void, GOMP_target_ext)(int device, lt_gomp_region *kernel, MAPS, unsigned flags,
                                    void **dependences, void **arguments) {
  meet(&(construct){CALL(LT_CONSTRUCT_TARGET, .kernel = kernel), read_launch(arguments)}, flags,
       dependences);
}

LT_GCC_ENTRY(void, GOMP_target_data_ext)(int device, MAPS) {
  meet(&(construct){.call = CALL(LT_CONSTRUCT_ENTER, .is_region = true)}, 0, NULL);
}

LT_GCC_ENTRY(void, GOMP_target_end_data)(void) { lt_gcc_end_region(); }

LT_GCC_ENTRY(void, GOMP_target_update_ext)(int device, MAPS, unsigned flags, void **dependences) {
  meet(&(construct){.call = CALL(LT_CONSTRUCT_UPDATE, )}, flags, dependences);
}

LT_GCC_ENTRY(void, GOMP_target_enter_exit_data)(int device, MAPS, unsigned flags,
                                                void **dependences) {
  meet(&(construct){.call = CALL(flags & IS_EXIT ? LT_CONSTRUCT_EXIT : LT_CONSTRUCT_ENTER, )},
       flags, dependences);
}

// No foreign runtime drives a CPU, and OpenMP lets an object be omp_interop_none then.
LT_GCC_ENTRY(void, GOMP_interop)(LT_UNUSED int device, int init_count, void ***init,
                                 LT_UNUSED const int *types, LT_UNUSED const char **preferences,
                                 LT_UNUSED int use_count, LT_UNUSED void **use, int destroy_count,
                                 void ***destroy, LT_UNUSED unsigned flags, void **dependences) {
  lt_gomp_order_note_dependences(dependences);
  if (dependences) lt_libgomp.GOMP_taskwait_depend(dependences);
  for (int i = 0; i < init_count; i++) *init[i] = NULL;
  for (int i = 0; i < destroy_count; i++) *destroy[i] = NULL;
}
