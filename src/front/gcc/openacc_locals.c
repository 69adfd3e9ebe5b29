#include "front/gcc/openacc_locals.h"

#include "base/log.h"
#include "base/object.h"
#include "base/stack.h"
#include "front/gcc/construct.h"
#include "front/gcc/names.h"
#include "map/permanent.h"
#include "runtime/device.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unwind.h>

// Of each thread. Any more are simply not deleted.
enum { MOST_LOCALS = 256 };

// A frame's return address stays as it is for as long as its procedure runs.
typedef struct {
  uintptr_t begin, end;
  const uintptr_t *slot;
  uintptr_t return_address;
  const void *caller;
  int device;
  bool is_declared;
} local;

typedef struct {
  size_t count;
  uint64_t exits_known;
  local at[MOST_LOCALS];
} local_list;

static LT_THREAD_LOCAL local_list *locals;
static _Atomic uint64_t exits; // of all threads

// The runtime links only the C library.
static struct {
  __typeof__(_Unwind_Backtrace) *_Atomic walk;
  __typeof__(_Unwind_GetCFA) *_Atomic frame_end;
  __typeof__(_Unwind_GetIP) *_Atomic address;
  atomic_bool has_tried;
  pthread_key_t owner; // of a thread's list
} unwinder;

static void free_locals(void *list) {
  free(list);
  locals = NULL;
}

static bool can_unwind(void) {
  if (unwinder.has_tried || atomic_exchange(&unwinder.has_tried, true)) return unwinder.walk;
  void *library = dlopen("libgcc_s.so.1", RTLD_LAZY);
  if (library && pthread_key_create(&unwinder.owner, free_locals) == 0) {
    unwinder.frame_end = (__typeof__(_Unwind_GetCFA) *)dlsym(library, "_Unwind_GetCFA");
    unwinder.address = (__typeof__(_Unwind_GetIP) *)dlsym(library, "_Unwind_GetIP");
    unwinder.walk = (__typeof__(_Unwind_Backtrace) *)dlsym(library, "_Unwind_Backtrace");
  }
  dlerror();
  return unwinder.walk;
}

static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *frame, void *argument) {
  local *found = argument;
  const uintptr_t *slot = (const uintptr_t *)unwinder.frame_end(frame) - 1;
  if ((uintptr_t)slot < found->begin) return _URC_NO_REASON;
  if ((uintptr_t)slot >= found->end && lt_stack_holds((uintptr_t)slot)) found->slot = slot;
  found->return_address = unwinder.address(frame);
  return _URC_END_OF_STACK;
}

// The place may be in another frame's red zone by now.
__attribute__((no_sanitize("address"))) static bool has_returned(const local *variable) {
  return *variable->slot != variable->return_address;
}

static bool is_mapped(const local *variable) {
  lt_device *device = lt_devices.slots[variable->device].opened;
  lt_presence found = lt_map_presence(&device->table, variable->begin);
  return found.begin == variable->begin && found.end == variable->end && !found.is_held;
}

// Another thread may have unmapped one of them, and then mapped the variable that followed it.
static void catch_up(void) {
  if (locals->exits_known != exits) locals->count = 0;
  locals->exits_known = exits;
}

// Sizes of other kinds are no lengths.
static lt_range range_of(const lt_gcc_maps *maps, size_t index) {
  unsigned kind = lt_gcc_kind(maps, index), plain = kind & ~(unsigned)LT_GCC_FORCE;
  bool is_data = plain <= (LT_GCC_TO | LT_GCC_FROM) || kind == LT_GCC_DESCRIPTOR ||
                 kind == LT_GCC_PRESENT || kind == LT_GCC_DEVICE_RESIDENT ||
                 kind == LT_GCC_IF_PRESENT;
  return (lt_range){(uintptr_t)maps->addresses[index], is_data ? maps->sizes[index] : 0};
}

static bool is_in_the_way(const local *variable, const lt_gcc_call *call) {
  if (variable->device != call->device || !has_returned(variable)) return false;
  for (size_t i = 0; i < call->maps.count; i++) {
    lt_range range = range_of(&call->maps, i);
    if (range.size && range.address < variable->end && variable->begin < range.address + range.size)
      return true;
  }
  return false;
}

// The checker is to show what a GPU would do with the program's mistake.
static void evict(const local *variable, const void *caller) {
  void *address = (void *)variable->begin;
  size_t size = variable->end - variable->begin;
  if (!variable->is_declared) {
    static const char topic;
    lt_gcc_call entry = {
        .kind = LT_CONSTRUCT_ENTER, .is_openacc = true, .caller = variable->caller};
    lt_gcc_find_names(&entry);
    lt_log_warning(entry.site, &topic,
                   lt_fail("a local variable of %zu bytes was still on the device when its "
                           "procedure returned, and another now has its address; add 'exit data'",
                           size));
    if (lt_watchers & 1U << LT_WATCHER_CHECKER) return;
  }
  lt_gcc_call deletion = {.kind = LT_CONSTRUCT_EXIT,
                          .is_openacc = true,
                          .device = variable->device,
                          .maps = {1, &address, &size, &(uint16_t){LT_GCC_DELETE}},
                          .caller = caller};
  lt_gcc_meet(&deletion);
  lt_gcc_run(&deletion, NULL);
}

// A program may still copy out or delete through an address that it has kept.
void lt_acc_locals_make_way(const lt_gcc_call *call) {
  if (!locals || call->kind == LT_CONSTRUCT_EXIT) return;
  catch_up();
  for (size_t i = 0; i < locals->count;) {
    local variable = locals->at[i++];
    if (!is_in_the_way(&variable, call)) continue;
    locals->at[i - 1] = locals->at[--locals->count];
    if (is_mapped(&variable)) evict(&variable, call->caller);
    i--;
  }
}

static bool has_list(void) {
  if (locals) return true;
  local_list *list = can_unwind() ? malloc(sizeof *list) : NULL;
  if (!list || pthread_setspecific(unwinder.owner, list) != 0) {
    free(list);
    return false;
  }
  list->count = list->exits_known = 0;
  locals = list;
  return true;
}

static void add(const lt_gcc_call *call, uintptr_t address) {
  lt_device *device = lt_devices.slots[call->device].opened;
  lt_presence found = lt_map_presence(&device->table, address);
  if (!found.end || found.is_associated || (call->is_declared && found.is_held) || !has_list())
    return;
  catch_up();
  for (size_t i = 0; i < locals->count; i++)
    if (locals->at[i].begin == found.begin && locals->at[i].device == call->device) return;
  local variable = {.begin = found.begin,
                    .end = found.end,
                    .caller = call->caller,
                    .device = call->device,
                    .is_declared = call->is_declared};
  lt_mutex_lock(&lt_object_walk_lock); // before glibc 2.35, unwinding walks the loader's list
  unwinder.walk(look_at_frame, &variable);
  lt_mutex_unlock(&lt_object_walk_lock);
  if (variable.slot && !has_returned(&variable) && locals->count < MOST_LOCALS)
    locals->at[locals->count++] = variable;
}

static void forget_unmapped(void) {
  uint64_t before = exits++;
  if (!locals) return;
  if (locals->exits_known == before) locals->exits_known++;
  for (size_t i = locals->count; i-- > 0;) {
    const local *variable = &locals->at[i];
    lt_device *device = lt_devices.slots[variable->device].opened;
    if (lt_map_presence(&device->table, variable->begin).end != variable->end)
      locals->at[i] = locals->at[--locals->count];
  }
}

void lt_acc_locals_note(const lt_gcc_call *call) {
  if (call->kind == LT_CONSTRUCT_EXIT) forget_unmapped();
  for (size_t i = 0; call->kind == LT_CONSTRUCT_ENTER && !call->is_region && i < call->maps.count;
       i++) {
    lt_range range = range_of(&call->maps, i);
    if (range.size && lt_stack_holds(range.address)) add(call, range.address);
  }
}
