// The routines that copy and fill device memory.
#include "runtime/transfer.h"

#include "api/export.h"
#include "api/routines.h"
#include "host/host.h"
#include "runtime/deferred.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"

enum { SUCCESS = 0, FAILURE = -1 };

// When a routine does its work: at once, or as a task that follows these dependences.
typedef struct {
  const char *routine;
  bool is_deferred;
  int depend_count;
  void *const *depend_objects;
} timing;

// One of the two arrays of a rectangular copy, as the program gives it.
typedef struct {
  const void *start;
  const size_t *offsets, *dimensions;
  int device;
} array;

typedef struct {
  lt_device *device;
  uintptr_t address;
  int byte;
  size_t size;
  const void *caller;
} fill;

typedef struct {
  lt_box box;
  const void *caller;
} deferred_copy;

static lt_status run_copy(const void *box, bool is_deferred) {
  lt_gate_enter(is_deferred);
  lt_status status = lt_transfer_box(box, is_deferred ? lt_host.take_run() : NULL);
  lt_gate_leave();
  return status;
}

static lt_status run_fill(const fill *work, bool is_deferred) {
  lt_gate_enter(is_deferred);
  lt_status status = lt_transfer_fill(work->device, work->address, work->byte, work->size,
                                      is_deferred ? lt_host.take_run() : NULL);
  lt_gate_leave();
  return status;
}

static void copy_task(void *argument) {
  const deferred_copy *copy = argument;
  lt_caller = copy->caller;
  lt_status status = run_copy(&copy->box, true);
  if (status) lt_stop_for_routine(status);
}

static void fill_task(void *work) {
  lt_caller = ((const fill *)work)->caller;
  lt_status status = run_fill(work, true);
  if (status) lt_stop_for_routine(status);
}

static lt_status defer(timing when, const lt_device *device, void (*task)(void *),
                       const void *argument, size_t size) {
  return lt_host.defer(
      &(lt_deferred){task, argument, size, when.depend_count, when.depend_objects,
                     lt_device_works_apart(device) ? device->number : LT_NO_DEVICE});
}

static lt_status start_copy(const lt_box *box, timing when) {
  if (box->width && (!box->to.address || !box->from.address))
    return lt_fail("the %s pointer is null", box->to.address ? "source" : "destination");
  if (box->width > PTRDIFF_MAX) return lt_fail("the length %td is negative", (ptrdiff_t)box->width);
  // An empty copy still passes its dependences on.
  if (when.is_deferred)
    return defer(when, lt_device_works_apart(box->to.device) ? box->to.device : box->from.device,
                 copy_task, &(deferred_copy){*box, lt_caller}, sizeof(deferred_copy));
  return run_copy(box, false);
}

lt_status lt_routine_copy(const lt_box *box) { return start_copy(box, (timing){0}); }

static uintptr_t displaced(const void *pointer, size_t offset) {
  return pointer ? (uintptr_t)pointer + offset : 0;
}

static int copy_bytes(uintptr_t to, uintptr_t from, size_t size, const int devices[2],
                      timing when) {
  lt_box box;
  box.width = size;
  box.rank = 0;
  box.to.address = to;
  box.from.address = from;
  bool succeeded = lt_routine_device(devices[0], when.routine, &box.to.device) &&
                   lt_routine_device(devices[1], when.routine, &box.from.device) &&
                   lt_routine_succeeded(when.routine, start_copy(&box, when));
  return succeeded ? SUCCESS : FAILURE;
}

LT_EXPORT int omp_target_memcpy(void *to, const void *from, size_t size, size_t to_offset,
                                size_t from_offset, int to_device, int from_device) {
  LT_NOTE_CALLER();
  return copy_bytes(displaced(to, to_offset), displaced(from, from_offset), size,
                    (int[]){to_device, from_device}, (timing){.routine = __func__});
}

LT_EXPORT int omp_target_memcpy_async(void *to, const void *from, size_t size, size_t to_offset,
                                      size_t from_offset, int to_device, int from_device,
                                      int depend_count, void *const *depend_objects) {
  LT_NOTE_CALLER();
  return copy_bytes(displaced(to, to_offset), displaced(from, from_offset), size,
                    (int[]){to_device, from_device},
                    (timing){__func__, true, depend_count, depend_objects});
}

static lt_status place_side(const array *given, size_t element_size, const size_t *volume,
                            size_t rank, lt_box_side *side) {
  size_t pitch = element_size, offset = 0;
  if (!given->offsets || !given->dimensions)
    return lt_fail("an array of offsets or dimensions is null");
  for (size_t axis = rank; axis-- > 0;) {
    // The outermost dimension is in no address, and programs are often careless about it.
    if (axis > 0 && !lt_fits(given->offsets[axis], volume[axis], given->dimensions[axis]))
      return lt_fail("%zu elements from index %zu do not fit in dimension %zu, which has %zu",
                     volume[axis], given->offsets[axis], axis, given->dimensions[axis]);
    side->pitches[axis] = pitch;
    offset += given->offsets[axis] * pitch;
    if (axis > 0 && __builtin_mul_overflow(pitch, given->dimensions[axis], &pitch))
      return lt_fail("the array is larger than the address space");
  }
  side->address = displaced(given->start, offset);
  return LT_OK;
}

static lt_status shape_box(const array sides[2], size_t element_size, int rank,
                           const size_t *volume, lt_box *box) {
  if (rank < 1 || rank > LT_BOX_MAX_RANK)
    return lt_fail("the number of dimensions is %d; it can be 1 to %d", rank, LT_BOX_MAX_RANK);
  if (!volume) return lt_fail("the volume is null");
  LT_TRY(place_side(&sides[0], element_size, volume, (size_t)rank, &box->to));
  LT_TRY(place_side(&sides[1], element_size, volume, (size_t)rank, &box->from));
  box->rank = (size_t)rank - 1;
  box->width = element_size * volume[box->rank];
  for (size_t axis = 0; axis < box->rank; axis++) {
    box->counts[axis] = volume[axis];
    if (volume[axis] == 0) box->width = 0;
  }
  return LT_OK;
}

static int copy_rectangle(const array sides[2], size_t element_size, int rank, const size_t *volume,
                          timing when) {
  lt_box box = {0};
  if (!lt_routine_device(sides[0].device, when.routine, &box.to.device) ||
      !lt_routine_device(sides[1].device, when.routine, &box.from.device))
    return FAILURE;
  // Two null pointers ask how many dimensions are supported.
  if (!sides[0].start && !sides[1].start) return LT_BOX_MAX_RANK;
  lt_status status = shape_box(sides, element_size, rank, volume, &box);
  if (!status) status = start_copy(&box, when);
  return lt_routine_succeeded(when.routine, status) ? SUCCESS : FAILURE;
}

#define RECTANGLE                                                                                  \
  void *to, const void *from, size_t element_size, int rank, const size_t *volume,                 \
      const size_t *to_offsets, const size_t *from_offsets, const size_t *to_dimensions,           \
      const size_t *from_dimensions, int to_device, int from_device
#define SIDES                                                                                      \
  ((array[]){{to, to_offsets, to_dimensions, to_device},                                           \
             {from, from_offsets, from_dimensions, from_device}})

LT_EXPORT int omp_target_memcpy_rect(RECTANGLE) {
  LT_NOTE_CALLER();
  return copy_rectangle(SIDES, element_size, rank, volume, (timing){.routine = __func__});
}

LT_EXPORT int omp_target_memcpy_rect_async(RECTANGLE, int depend_count,
                                           void *const *depend_objects) {
  LT_NOTE_CALLER();
  return copy_rectangle(SIDES, element_size, rank, volume,
                        (timing){__func__, true, depend_count, depend_objects});
}

static void *fill_bytes(void *memory, int byte, size_t size, int device, timing when) {
  fill work = {NULL, (uintptr_t)memory, byte, memory ? size : 0, lt_caller};
  if (!lt_routine_device(device, when.routine, &work.device)) return NULL;
  lt_status status = when.is_deferred ? defer(when, work.device, fill_task, &work, sizeof work)
                                      : run_fill(&work, false);
  return lt_routine_succeeded(when.routine, status) ? memory : NULL;
}

LT_EXPORT void *omp_target_memset(void *memory, int byte, size_t size, int device) {
  LT_NOTE_CALLER();
  return fill_bytes(memory, byte, size, device, (timing){.routine = __func__});
}

LT_EXPORT void *omp_target_memset_async(void *memory, int byte, size_t size, int device,
                                        int depend_count, void *const *depend_objects) {
  LT_NOTE_CALLER();
  return fill_bytes(memory, byte, size, device,
                    (timing){__func__, true, depend_count, depend_objects});
}
