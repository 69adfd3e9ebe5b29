// OpenACC's routines for data and memory, and their Fortran forms. On the host, all data is present
// and is its own copy.
#include "api/routines.h"
#include "front/gcc/export.h"
#include "front/gcc/openacc.h"
#include "front/gcc/openacc_locals.h"
#include "front/gcc/statics.h"
#include "map/permanent.h"
#include "runtime/allocation.h"
#include "runtime/gate.h"
#include "runtime/transfer.h"

// gfortran's. The routines' interfaces have it pass a contiguous array, or a scalar of rank 0.
typedef struct {
  void *data;
  size_t offset, element_size;
  int version;
  signed char rank, type;
  short attribute;
  ptrdiff_t span;
  struct {
    ptrdiff_t stride, lower, upper;
  } dimensions[];
} descriptor;

static size_t size_of(const descriptor *array) {
  size_t size = array->data ? array->element_size : 0;
  for (int i = 0; i < array->rank; i++)
    size *= (size_t)LT_MAX(array->dimensions[i].upper - array->dimensions[i].lower + 1, 0);
  return size;
}

static void *device_pointer(void *host, const void *caller) {
  lt_device *device = lt_acc_enter_device(caller);
  uintptr_t found = device ? 0 : (uintptr_t)host;
  if (device) lt_map_look_up(&device->table, (uintptr_t)host, &found);
  lt_gate_leave();
  return found || !device ? (void *)found : lt_gcc_statics_address(host, device->number);
}

static bool is_present(void *host, size_t size, const void *caller) {
  lt_acc_locals_make_way(&(lt_gcc_call){.kind = LT_CONSTRUCT_UPDATE,
                                        .device = lt_acc_device_number(caller),
                                        .maps = {1, &host, &size, &(uint16_t){LT_GCC_PRESENT}},
                                        .caller = caller});
  lt_grid range;
  lt_grid_of_range(&range, (uintptr_t)host, LT_MAX(size, 1));
  lt_device *device = lt_acc_enter_device(caller);
  bool is_found = !device || lt_map_coverage(&device->table, &range) == LT_COVERS_ALL;
  lt_gate_leave();
  return is_found || lt_gcc_statics_address(host, device->number);
}

static void run_clause(lt_construct_kind directive, uint16_t kind, void *host, size_t size,
                       int queue, const void *caller) {
  lt_acc_run_directive(directive, (lt_gcc_maps){1, &host, &size, &kind}, queue, caller);
}

// `action` may use `host`, `size` and `queue`. The last argument is the parameter for a queue.
#define FORTRAN_FORMS(name, result, action, ...)                                                   \
  LT_GCC_ENTRY(result, name##_32_h_)(void *host, const int32_t *length, ##__VA_ARGS__) {           \
    size_t size = (size_t)*length;                                                                 \
    action;                                                                                        \
  }                                                                                                \
  LT_GCC_ENTRY(result, name##_64_h_)(void *host, const int64_t *length, ##__VA_ARGS__) {           \
    size_t size = (size_t)*length;                                                                 \
    action;                                                                                        \
  }                                                                                                \
  LT_GCC_ENTRY(result, name##_array_h_)(const descriptor *array, ##__VA_ARGS__) {                  \
    void *host = array->data;                                                                      \
    size_t size = size_of(array);                                                                  \
    action;                                                                                        \
  }

#define RUN(directive, kind, queue)                                                                \
  if (size) run_clause(LT_CONSTRUCT_##directive, kind, host, size, queue, LT_GCC_CALLER)

#define ASYNC_FORMS(name, directive, kind)                                                         \
  LT_GCC_ENTRY(void, name##_async)(void *host, size_t size, int queue) {                           \
    RUN(directive, kind, queue);                                                                   \
  }                                                                                                \
  FORTRAN_FORMS(name##_async, void, RUN(directive, kind, *queue), const int32_t *queue)

#define ENTERING(name, kind)                                                                       \
  LT_GCC_ENTRY(void *, name)(void *host, size_t size) {                                            \
    RUN(ENTER, kind, LT_ACC_SYNC);                                                                 \
    return device_pointer(host, LT_GCC_CALLER);                                                    \
  }

#define ENTERING_BY_ANY_NAME(verb, kind)                                                           \
  ENTERING(acc_##verb, kind)                                                                       \
  ENTERING(acc_p##verb, kind)                                                                      \
  ENTERING(acc_present_or_##verb, kind)                                                            \
  FORTRAN_FORMS(acc_##verb, void, RUN(ENTER, kind, LT_ACC_SYNC))                                   \
  FORTRAN_FORMS(acc_present_or_##verb, void, RUN(ENTER, kind, LT_ACC_SYNC))                        \
  ASYNC_FORMS(acc_##verb, ENTER, kind)
ENTERING_BY_ANY_NAME(copyin, LT_GCC_TO)
ENTERING_BY_ANY_NAME(create, LT_GCC_ALLOC)

#define CLAUSE(name, directive, kind)                                                              \
  LT_GCC_ENTRY(void, name)(void *host, size_t size) { RUN(directive, kind, LT_ACC_SYNC); }         \
  FORTRAN_FORMS(name, void, RUN(directive, kind, LT_ACC_SYNC))                                     \
  ASYNC_FORMS(name, directive, kind)
CLAUSE(acc_copyout, EXIT, LT_GCC_FROM)
CLAUSE(acc_copyout_finalize, EXIT, LT_GCC_FROM | LT_GCC_FORCE)
CLAUSE(acc_delete, EXIT, LT_GCC_RELEASE)
CLAUSE(acc_delete_finalize, EXIT, LT_GCC_DELETE)
CLAUSE(acc_update_device, UPDATE, LT_GCC_TO | LT_GCC_FORCE)
CLAUSE(acc_update_self, UPDATE, LT_GCC_FROM | LT_GCC_FORCE)

#define OF_POINTER(name, directive, kind)                                                          \
  LT_GCC_ENTRY(void, name)(void **pointer) {                                                       \
    run_clause(directive, kind, (void *)pointer, 0, LT_ACC_SYNC, LT_GCC_CALLER);                   \
  }                                                                                                \
  LT_GCC_ENTRY(void, name##_async)(void **pointer, int queue) {                                    \
    run_clause(directive, kind, (void *)pointer, 0, queue, LT_GCC_CALLER);                         \
  }
OF_POINTER(acc_attach, LT_CONSTRUCT_ENTER, LT_GCC_ATTACH)
OF_POINTER(acc_detach, LT_CONSTRUCT_EXIT, LT_GCC_DETACH)
OF_POINTER(acc_detach_finalize, LT_CONSTRUCT_EXIT, LT_GCC_FINAL_DETACH)

LT_GCC_ENTRY(int, acc_is_present)(void *host, size_t size) {
  return is_present(host, size, LT_GCC_CALLER);
}
FORTRAN_FORMS(acc_is_present, int, return is_present(host, size, LT_GCC_CALLER))

LT_GCC_ENTRY(void *, acc_deviceptr)(void *host) { return device_pointer(host, LT_GCC_CALLER); }

LT_GCC_ENTRY(void *, acc_hostptr)(void *copy) {
  lt_device *device = lt_acc_enter_device(LT_GCC_CALLER);
  void *host = device ? (void *)lt_map_original_of(&device->table, (uintptr_t)copy) : copy;
  lt_gate_leave();
  return host;
}

// OpenACC's routines return no error, so the program would go on with wrong data.
static void leave(const char *routine, lt_status status, const void *caller) {
  if (status) lt_acc_stop(caller, lt_status_wrap(status, "%s", routine));
  lt_gate_leave();
}

LT_GCC_ENTRY(void *, acc_malloc)(size_t size) {
  if (!size) return NULL;
  lt_device *device = lt_acc_enter_device(LT_GCC_CALLER);
  void *memory = device ? (void *)lt_allocation_make(device, size, LT_MEMORY_DEVICE) : malloc(size);
  lt_gate_leave();
  return memory;
}

static lt_status free_on(lt_device *device, void *memory) {
  if (lt_allocation_free(device, (uintptr_t)memory)) return LT_OK;
  if (!(lt_watchers & 1U << LT_WATCHER_CHECKER))
    return lt_fail("%p is not from acc_malloc on device %d, or has been freed already", memory,
                   device->number);
  LT_TELL(lt_watchers, misfreed, "acc_free", (uintptr_t)memory, device->number);
  return LT_OK;
}

LT_GCC_ENTRY(void, acc_free)(void *memory) {
  if (!memory) return;
  lt_device *device = lt_acc_enter_device(LT_GCC_CALLER);
  if (!device) free(memory);
  leave("acc_free", device ? free_on(device, memory) : LT_OK, LT_GCC_CALLER);
}

LT_GCC_ENTRY(void, acc_map_data)(void *host, void *copy, size_t size) {
  lt_device *device = lt_acc_enter_device(LT_GCC_CALLER);
  lt_binding binding = {LT_ENTRY_ASSOCIATED, (uintptr_t)host, (uintptr_t)copy, size, false};
  lt_status status = LT_OK;
  if (device && size) status = lt_routine_associate(device, binding, copy);
  else if (host != copy && size) status = lt_fail("on acc_device_host, data has no other copy");
  leave("acc_map_data", status, LT_GCC_CALLER);
}

static lt_status unmap(lt_device *device, void *host) {
  lt_presence found = lt_map_presence(&device->table, (uintptr_t)host);
  if (!found.is_associated || found.begin != (uintptr_t)host)
    return lt_fail("%p was not given to acc_map_data", host);
  if (found.is_held) return lt_fail("%p is still in a data region", host);
  return lt_routine_disassociate(device, host);
}

LT_GCC_ENTRY(void, acc_unmap_data)(void *host) {
  lt_device *device = lt_acc_enter_device(LT_GCC_CALLER);
  leave("acc_unmap_data", device && host ? unmap(device, host) : LT_OK, LT_GCC_CALLER);
}

enum { TO_DEVICE = 1, FROM_DEVICE = 2 };

static void copy_bytes(const char *routine, unsigned sides, void *to, const void *from, size_t size,
                       int queue, const void *caller) {
  lt_device *device = lt_acc_enter_device(caller);
  lt_box box = {.width = size};
  box.to.device = sides & TO_DEVICE ? device : NULL;
  box.to.address = (uintptr_t)to;
  box.from.device = sides & FROM_DEVICE ? device : NULL;
  box.from.address = (uintptr_t)from;
  lt_acc_begin_work(queue, caller);
  lt_status status = lt_routine_copy(&box);
  lt_acc_end_work();
  leave(routine, status, caller);
}

#define COPY(name, sides)                                                                          \
  LT_GCC_ENTRY(void, name)(void *to, const void *from, size_t size) {                              \
    copy_bytes(#name, sides, to, from, size, LT_ACC_SYNC, LT_GCC_CALLER);                          \
  }                                                                                                \
  LT_GCC_ENTRY(void, name##_async)(void *to, const void *from, size_t size, int queue) {           \
    copy_bytes(#name "_async", sides, to, from, size, queue, LT_GCC_CALLER);                       \
  }
COPY(acc_memcpy_to_device, TO_DEVICE)
COPY(acc_memcpy_from_device, FROM_DEVICE)
COPY(acc_memcpy_device, TO_DEVICE | FROM_DEVICE)
