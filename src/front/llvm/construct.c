#include "front/llvm/construct.h"

#include "api/export.h"
#include "front/llvm/fallback.h"
#include "front/llvm/run.h"
#include "host/libomp/nowait/scheduler.h"
#include "kernel/llvm/convention.h"
#include "runtime/checking.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"

#include <inttypes.h>

enum { RAN_ON_DEVICE = 0, RUN_ON_HOST = -1 };

static LT_COLD int leave_to_host(const lt_device *device, const void *region, const char *site) {
  lt_host.take_run(); // the host cannot follow work that is still in flight
  lt_checking_note_unchecked(device             ? LT_UNCHECKED_NO_IMAGE
                             : lt_devices.count ? LT_UNCHECKED_HOST_NAMED
                                                : LT_UNCHECKED_NO_DEVICE,
                             region, site);
  return RUN_ON_HOST;
}

int lt_llvm_target(const lt_llvm_call *call, const void *region, lt_launch *launch) {
  const char *site = lt_ident_site(call->ident);
  launch->is_deferred = call->is_deferred;
  lt_gate_enter(call->is_deferred);
  lt_device *device = lt_dispatch_construct_device(call->device, site);
  lt_status status = device ? lt_llvm_run_target(device, call, (uintptr_t)region, launch) : LT_OK;
  if (status) lt_llvm_fall_back_or_stop(device, call, (uintptr_t)region, status);
  lt_gate_leave();
  return device && !status ? RAN_ON_DEVICE : leave_to_host(device, region, site);
}

// `target data` must end where it began, but its two calls are those of enter data and exit data,
// and each asks anew for the default device. Nor do their arguments tell the directives apart. But
// only the end of `target data` passes the array of addresses as its beginning left it, so the
// device is noted there, in the unused top bits of an address. Nothing is kept that an enter data
// could leak, or that a task could lose by changing threads.
enum { NOTE_SHIFT = 48, NOTE_MARK = 0x9800, NOTE_DEVICE = 0x7ff, NOTED_HOST = NOTE_DEVICE };
_Static_assert((int)LT_MOST_DEVICES <= (int)NOTED_HOST, "a note has room for every device");

// A call with no position is written by hand, and may use its arrays for anything.
static inline bool may_be_region(const lt_llvm_call *call) {
  return call->ident && !call->is_deferred;
}

static inline void note_device(const lt_llvm_maps *maps, const lt_device *device) {
  uintptr_t note = NOTE_MARK | (device ? (uintptr_t)device->number : NOTED_HOST);
  for (size_t i = 0; i < maps->count; i++) {
    uintptr_t address = (uintptr_t)maps->begins[i];
    if (address >> NOTE_SHIFT) continue;
    ((void **)maps->begins)[i] = (void *)(address | note << NOTE_SHIFT);
    return;
  }
}

// Leaves `*number` alone if there is no note. False if the region began on the host.
static inline bool take_note(const lt_llvm_maps *maps, int64_t *number) {
  for (size_t i = 0; i < maps->count; i++) {
    uintptr_t address = (uintptr_t)maps->begins[i], note = address >> NOTE_SHIFT;
    if (!note) break;
    if ((note & ~(uintptr_t)NOTE_DEVICE) != NOTE_MARK) continue;
    ((void **)maps->begins)[i] = (void *)(address ^ note << NOTE_SHIFT);
    *number = (int64_t)(note & NOTE_DEVICE);
    return *number != NOTED_HOST;
  }
  return true;
}

void lt_llvm_data(const lt_llvm_call *call, lt_construct_kind kind) {
  const char *site = lt_ident_site(call->ident);
  int64_t number = call->device;
  if (kind == LT_CONSTRUCT_EXIT && may_be_region(call) && !take_note(&call->maps, &number)) return;
  lt_gate_enter(call->is_deferred);
  lt_device *device = lt_dispatch_construct_device(number, site);
  lt_status status = device ? lt_llvm_run_data(device, call, kind) : LT_OK;
  if (status) lt_stop(site, status);
  if (kind == LT_CONSTRUCT_ENTER && may_be_region(call)) note_device(&call->maps, device);
  lt_gate_leave();
}

typedef struct {
  uint32_t version, map_count;
  void **bases;
  void *const *begins;
  const int64_t *sizes, *types;
  const char *const *names;
  lt_mapper *const *mappers;
  uint64_t trip_count; // version 1 ends here
  uint64_t flags;
  uint32_t grid[6], team_memory;
} kernel_arguments;

enum { KERNEL_IS_NOWAIT = 1, KERNEL_IS_CUDA_STYLE = 2, FALLBACK_SHIFT = 2, FALLBACK_MASK = 3 };

static inline lt_llvm_maps maps_of(const kernel_arguments *given) {
  return (lt_llvm_maps){given->map_count, given->bases, given->begins, given->sizes,
                        given->types,     given->names, given->mappers};
}

// Version 4 was never in a release, and its kernels changed their parameters while it lasted.
static LT_NOINLINE lt_environment_place environment_place(const lt_ident *ident, uint32_t version) {
  if (version == 1) return LT_ENVIRONMENT_NONE;
  if (version == 2) return LT_ENVIRONMENT_BY_IMAGE;
  if (version == 5) return LT_ENVIRONMENT_LAST;
  lt_stop(lt_ident_site(ident), lt_fail("the launch has arguments of version %" PRIu32
                                        "; Lighter reads those of the releases of clang 14 to 23",
                                        version));
}

LT_EXPORT int __tgt_target_kernel(const lt_ident *ident, int64_t device, int32_t teams,
                                  int32_t threads, const void *region,
                                  const kernel_arguments *given) {
  LT_NOTE_CALLER();
  lt_environment_place place = LT_LIKELY(given->version == 3)
                                   ? LT_ENVIRONMENT_FIRST
                                   : environment_place(ident, given->version);
  bool is_whole = place != LT_ENVIRONMENT_NONE;
  uint64_t flags = is_whole ? given->flags : 0;
  if (LT_UNLIKELY(flags & KERNEL_IS_CUDA_STYLE))
    lt_stop(lt_ident_site(ident), lt_fail("Lighter does not support CUDA-style launches"));
  lt_llvm_call call = {ident, device, flags & KERNEL_IS_NOWAIT, maps_of(given)};
  lt_launch launch = {.environment = place,
                      .teams = teams,
                      .threads = threads,
                      .trip_count = given->trip_count,
                      .team_memory = is_whole ? given->team_memory : 0,
                      .bare_grid = is_whole ? given->grid : NULL,
                      .groupprivate_fallback = flags >> FALLBACK_SHIFT & FALLBACK_MASK};
  return lt_llvm_target(&call, region, &launch);
}

// Only clang 15 calls this. Its dependence arguments follow, and its task has waited for them.
LT_EXPORT int __tgt_target_kernel_nowait(const lt_ident *ident, int64_t device, int32_t teams,
                                         int32_t threads, const void *region,
                                         const kernel_arguments *given) {
  LT_NOTE_CALLER();
  if (given->version != 1) return __tgt_target_kernel(ident, device, teams, threads, region, given);
  lt_llvm_call call = {ident, device, true, maps_of(given)};
  lt_launch launch = {.teams = teams, .threads = threads, .trip_count = given->trip_count};
  return lt_llvm_target(&call, region, &launch);
}

// From clang 19 on, the nowait forms get four more arguments, which always name no dependence.
#define DATA_ENTRY_POINT(name, kind, is_deferred)                                                  \
  LT_EXPORT void name(const lt_ident *ident, int64_t device, int32_t count, void **bases,          \
                      void *const *begins, const int64_t *sizes, const int64_t *types,             \
                      const char *const *names, lt_mapper *const *mappers) {                       \
    LT_NOTE_CALLER();                                                                              \
    lt_llvm_data(&(lt_llvm_call){ident,                                                            \
                                 device,                                                           \
                                 is_deferred,                                                      \
                                 {(size_t)count, bases, begins, sizes, types, names, mappers}},    \
                 kind);                                                                            \
  }
DATA_ENTRY_POINT(__tgt_target_data_begin_mapper, LT_CONSTRUCT_ENTER, false)
DATA_ENTRY_POINT(__tgt_target_data_end_mapper, LT_CONSTRUCT_EXIT, false)
DATA_ENTRY_POINT(__tgt_target_data_update_mapper, LT_CONSTRUCT_UPDATE, false)
DATA_ENTRY_POINT(__tgt_target_data_begin_nowait_mapper, LT_CONSTRUCT_ENTER, true)
DATA_ENTRY_POINT(__tgt_target_data_end_nowait_mapper, LT_CONSTRUCT_EXIT, true)
DATA_ENTRY_POINT(__tgt_target_data_update_nowait_mapper, LT_CONSTRUCT_UPDATE, true)

// libomp calls this in place of a task's routine, for as long as the task has a handle.
LT_EXPORT void __tgt_target_nowait_query(void **handle) { lt_scheduler_query(handle); }

// A task that has ended has left nothing running.
LT_EXPORT void __tgt_target_sync(LT_UNUSED const lt_ident *ident, LT_UNUSED int thread,
                                 LT_UNUSED void *task, LT_UNUSED void *event) {}
