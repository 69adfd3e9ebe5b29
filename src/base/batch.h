// The work that a construct asks of a device, as plain data. The mapping rules write it and a
// back end carries it out in order, so neither needs to know the other.
#ifndef LIGHTER_BASE_BATCH_H
#define LIGHTER_BASE_BATCH_H

#include "base/status.h"
#include "base/vector.h"

typedef enum {
  LT_OP_COPY_IN,     // host to device
  LT_OP_COPY_OUT,    // device to host
  LT_OP_COPY_ACROSS, // to this device from the batch's `source`
  LT_OP_STORE,       // `from` is a pointer value to write at `to`
  LT_OP_FILL,        // `from` is a byte value
  LT_OP_NOTIFY,      // calls the batch's `notify` once the earlier operations are complete
  LT_OP_LAUNCH,      // runs the batch's `launch`
} lt_op_kind;

typedef struct {
  lt_op_kind kind;
  uint32_t rows; // for a copy of `size` bytes from each of many rows: 1 + an index into `rows`
  uintptr_t to, from;
  size_t size;
} lt_op;

typedef struct {
  size_t count, to_pitch, from_pitch;
} lt_rows;

// What a kernel gets when it asks for more team memory than there is.
typedef enum {
  LT_GROUPPRIVATE_STOP,
  LT_GROUPPRIVATE_NULL,
  LT_GROUPPRIVATE_DEVICE_MEMORY
} lt_groupprivate_fallback;

typedef struct {
  void *kernel;          // from the back end's find_kernel
  uintptr_t *parameters; // parameters[-1] is spare, for the back end to put the environment in
  size_t parameter_count;
  unsigned environment; // where the kernel expects that, in the terms of its table in src/kernel
  int32_t teams;        // -1 without a teams construct, 0 if the program leaves it open
  int32_t threads;      // 0 if the program leaves it open
  uint64_t trip_count;  // of the distributed loop; 0 if there is none or it is unknown
  uint32_t team_memory;
  const uint32_t *bare_grid;     // teams and then threads in three dimensions; null before clang 16
  uint8_t groupprivate_fallback; // an lt_groupprivate_fallback
  bool is_deferred;              // the construct has `nowait`
  bool is_polled;                // no thread is going to wait for the kernel
  size_t stack_room; // of the thread that met the construct, if that is in another process; else 0
  const char *site;  // of the construct; may be null
  uint64_t *time_ns; // unless null, gets the kernel's time by the end of its batch
  const struct lt_load *turn_taker; // the runtime's; see lt_found_kernel
} lt_launch;

typedef struct {
  uintptr_t address;
  size_t size;
} lt_range;

// Starts zeroed.
typedef struct {
  LT_VECTOR(lt_op) ops;
  LT_VECTOR(lt_rows) rows;
  LT_VECTOR(lt_range) fresh; // device memory with no contents yet, which a copy may run over
  void *source;              // a device of the same back end
  const lt_launch *launch;
  void (*notify)(void *argument);
  void *notify_argument;
  bool is_polled; // it has no launch, and no thread is going to wait for it
} lt_batch;

static inline lt_rows lt_batch_rows(const lt_batch *batch, const lt_op *copy) {
  return copy->rows ? batch->rows.at[copy->rows - 1] : (lt_rows){1, copy->size, copy->size};
}

// From the first byte of the first row to the last of the last.
static inline size_t lt_rows_span(size_t width, size_t count, size_t pitch) {
  return (count - 1) * pitch + width;
}

static inline void lt_batch_reset(lt_batch *batch) {
  batch->ops.count = batch->rows.count = batch->fresh.count = 0;
}

LT_INLINE LT_MUST_USE lt_status lt_batch_add(lt_batch *batch, lt_op op) {
  if (!LT_VECTOR_RESERVE(batch->ops, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(batch->ops) = op;
  return LT_OK;
}

// Adds a copy, joined to the last one if it continues that on both sides.
LT_INLINE LT_MUST_USE lt_status lt_batch_add_copy(lt_batch *batch, lt_op copy) {
  lt_op *last = batch->ops.count ? &batch->ops.at[batch->ops.count - 1] : NULL;
  if (!last || last->to + last->size != copy.to || last->from + last->size != copy.from ||
      last->kind != copy.kind || last->rows)
    return lt_batch_add(batch, copy);
  last->size += copy.size;
  return LT_OK;
}

LT_MUST_USE lt_status lt_batch_add_rows(lt_batch *batch, lt_op copy, lt_rows rows);

void lt_batch_destroy(lt_batch *batch);

#endif
