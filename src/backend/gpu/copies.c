// Turning a batch's copies and stores into few copies of the driver's.
//
// Pieces that are neighbours on the device travel together through the staging buffer. A gap
// between them is read along, or written along where the batch says that it holds nothing yet.
#include "backend/copy.h"
#include "backend/gpu/queue.h"

// Large enough for several threads to share its filling, and for a copy's start to be no cost.
#define LARGE_HALF (8 * LT_MIB)
#define LEAST_STAGING (64 * LT_KIB)

static void empty(lt_gpu_half *half, bool delivers) {
  if (delivers) {
    LT_FOR_EACH(const lt_gpu_delivery, due, half->deliveries) {
      if (due->row_count == 1) lt_copy((void *)due->host, due->staged, due->size);
      else
        lt_copy_rows((char *)due->host, due->staged, due->size,
                     &(lt_rows){due->row_count, due->host_pitch, due->size});
    }
  }
  half->used = half->deliveries.count = 0;
  half->is_marked = false;
}

static lt_status reclaim(lt_gpu_queue *queue, int index) {
  lt_gpu_half *half = &queue->staging.halves[index];
  if (half->is_marked && !queue->is_done) LT_TRY(queue->device->driver->wait(queue->stream, index));
  empty(half, true);
  return LT_OK;
}

lt_status lt_gpu_staging_drain(lt_gpu_queue *queue) {
  lt_gpu_staging *staging = &queue->staging;
  int older = !staging->current;
  bool can_overlap = !queue->has_failed && staging->halves[older].deliveries.count;
  lt_status first = can_overlap ? reclaim(queue, older) : LT_OK;
  lt_status second =
      queue->is_done ? LT_OK : queue->device->driver->wait(queue->stream, LT_GPU_ALL_WORK);
  empty(&staging->halves[older], false);
  empty(&staging->halves[staging->current], !first && !second && !queue->has_failed);
  if (!first) return second;
  lt_status_free(second);
  return first;
}

// Most programs' small copies fit the first size, which is quick to pin.
static lt_status grow(lt_gpu_queue *queue, size_t wanted) {
  lt_gpu_staging *staging = &queue->staging;
  bool is_small = !staging->buffer.size && wanted <= LEAST_STAGING;
  if (staging->halves[0].used || staging->halves[1].used) LT_TRY(lt_gpu_staging_drain(queue));
  if ((!is_small && lt_gpu_grow_buffer(queue->device, &staging->buffer, 2 * LARGE_HALF)) ||
      lt_gpu_grow_buffer(queue->device, &staging->buffer, 2 * LEAST_STAGING))
    return LT_OK;
  return lt_fail("the host has no pinned memory left for copies");
}

static lt_status turn(lt_gpu_queue *queue) {
  lt_gpu_staging *staging = &queue->staging;
  LT_TRY(queue->device->driver->mark(queue->stream, staging->current));
  staging->halves[staging->current].is_marked = true;
  staging->current = !staging->current;
  return reclaim(queue, staging->current);
}

// Gives up to `*size` bytes, in whole units of at most LEAST_STAGING, and says how many. Their copy
// must be in the stream before the next call.
static lt_status take_staging(lt_gpu_queue *queue, size_t unit, size_t *size, char **room) {
  lt_gpu_staging *staging = &queue->staging;
  size_t used = staging->halves[staging->current].used;
  if (*size > staging->buffer.size / 2 - used) {
    if (staging->buffer.size < 2 * LARGE_HALF) LT_TRY(grow(queue, *size));
    else if (used) LT_TRY(turn(queue));
  }
  size_t half_size = staging->buffer.size / 2;
  lt_gpu_half *half = &staging->halves[staging->current];
  if (*size > half_size) *size = half_size - half_size % unit;
  *room = (char *)staging->buffer.address + (size_t)staging->current * half_size + half->used;
  half->used += lt_round_up(*size, LT_CACHE_LINE);
  return LT_OK;
}

// For the bytes that were taken last.
static lt_status deliver_later(lt_gpu_queue *queue, lt_gpu_delivery delivery) {
  lt_gpu_half *half = &queue->staging.halves[queue->staging.current];
  if (!LT_VECTOR_RESERVE(half->deliveries, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(half->deliveries) = delivery;
  return LT_OK;
}

// Moving this much takes less time than starting another copy.
#define WIDEST_GAP (8 * LT_KIB)
// From this size on, staging costs more than a copy of its own.
#define LEAST_DIRECT (64 * LT_KIB)

static bool goes_in(const lt_op *op) { return op->kind != LT_OP_COPY_OUT; }
static uintptr_t end_of(lt_range range) { return range.address + range.size; }

// For memory that the program got from the driver by itself, and may give back at any time. So the
// answer is not kept. 0 if the driver has no such memory there.
static uintptr_t foreign_end(const lt_gpu_device *device, uintptr_t address, lt_memory_kind kind) {
  if (!device->driver->find_allocation) return 0;
  lt_range found = device->driver->find_allocation(device->context, address, kind);
  return address - found.address < found.size ? end_of(found) : 0;
}

// Neighbours on both sides may still lie in separate allocations.
static lt_status send(lt_gpu_queue *queue, bool is_in, lt_range device, uintptr_t pinned) {
  while (device.size) {
    uintptr_t limit = lt_gpu_regions_find(&queue->device->memory, device.address).end;
    if (!limit) limit = foreign_end(queue->device, device.address, LT_MEMORY_DEVICE);
    size_t size = limit ? LT_MIN(device.size, limit - device.address) : device.size;
    lt_gpu_copy copy = {is_in ? LT_OP_COPY_IN : LT_OP_COPY_OUT,
                        is_in ? device.address : pinned,
                        is_in ? pinned : device.address,
                        size,
                        {1, size, size},
                        NULL};
    LT_TRY(queue->device->driver->copy(queue->stream, &copy));
    device = (lt_range){device.address + size, device.size - size};
    pinned += size;
  }
  return LT_OK;
}

// The part of a piece that lies in the window, whose bytes are at `room`.
static lt_status stage_piece(lt_gpu_queue *queue, const lt_gpu_piece *piece, lt_range window,
                             char *room) {
  uintptr_t begin = LT_MAX(piece->device.address, window.address);
  uintptr_t end = LT_MIN(end_of(piece->device), end_of(window));
  if (begin >= end) return LT_OK;
  const lt_op *op = piece->op;
  char *staged = room + (begin - window.address);
  if (op->kind == LT_OP_COPY_OUT)
    return deliver_later(queue,
                         (lt_gpu_delivery){op->to + (begin - op->from), staged, end - begin, 1, 0});
  const char *source = op->kind == LT_OP_STORE ? (const char *)&op->from : (const char *)op->from;
  lt_copy(staged, source + (begin - op->to), end - begin);
  return LT_OK;
}

// The pieces are sorted, and `whole` reaches from the first to the end of the last.
static lt_status stage_group(lt_gpu_queue *queue, const lt_gpu_piece *first,
                             const lt_gpu_piece *end, lt_range whole) {
  bool is_in = goes_in(first->op);
  for (lt_range window = {whole.address, 0}; end_of(window) < end_of(whole);) {
    window = (lt_range){end_of(window), end_of(whole) - end_of(window)};
    char *room;
    LT_TRY(take_staging(queue, 1, &window.size, &room));
    while (first < end && end_of(first->device) <= window.address) first++;
    // A store overrides the copy that covers it, wherever that begins.
    for (int stores = 0; stores <= is_in; stores++)
      for (const lt_gpu_piece *piece = first; piece < end && piece->device.address < end_of(window);
           piece++)
        if ((piece->op->kind == LT_OP_STORE) == stores)
          LT_TRY(stage_piece(queue, piece, window, room));
    LT_TRY(send(queue, is_in, window, (uintptr_t)room));
  }
  return LT_OK;
}

static int compare_ranges(const void *one, const void *other) {
  uintptr_t a = ((const lt_range *)one)->address, b = ((const lt_range *)other)->address;
  return (a > b) - (a < b);
}

static int compare_pieces(const void *one, const void *other) {
  const lt_gpu_piece *a = one, *b = other;
  int order = compare_ranges(&a->device, &b->device);
  return order ? order : (a->op > b->op) - (a->op < b->op);
}

static bool gather_fresh(lt_gpu_queue *queue, const lt_batch *batch) {
  size_t count = batch->fresh.count;
  queue->fresh.count = 0;
  if (count == 0 || !LT_VECTOR_RESERVE(queue->fresh, count)) return count == 0;
  lt_range *fresh = memcpy(queue->fresh.at, batch->fresh.at, count * sizeof *fresh);
  qsort(fresh, count, sizeof *fresh, compare_ranges);
  size_t last = 0;
  for (size_t i = 1; i < count; i++) {
    if (end_of(fresh[last]) == fresh[i].address) fresh[last].size += fresh[i].size;
    else fresh[++last] = fresh[i];
  }
  queue->fresh.count = last + 1;
  return true;
}

typedef struct {
  size_t next_fresh;
  lt_gpu_region region;
} gap_search;

// Gaps are asked about in the order of their addresses.
static bool may_bridge(lt_gpu_queue *queue, bool is_in, lt_range gap, gap_search *search) {
  if (gap.size > WIDEST_GAP) return false;
  if (!is_in) {
    if (gap.address >= search->region.end)
      search->region = lt_gpu_regions_find(&queue->device->memory, gap.address);
    return end_of(gap) < search->region.end;
  }
  for (; search->next_fresh < queue->fresh.count; search->next_fresh++) {
    lt_range fresh = queue->fresh.at[search->next_fresh];
    if (end_of(fresh) >= end_of(gap)) return fresh.address <= gap.address;
  }
  return false;
}

static lt_status stage_pieces(lt_gpu_queue *queue) {
  const lt_gpu_piece *first = queue->pieces.at, *end = first + queue->pieces.count, *next;
  gap_search search = {0};
  for (; first < end; first = next) {
    lt_range whole = first->device;
    for (next = first + 1; next < end; next++) {
      lt_range gap = {end_of(whole), next->device.address - end_of(whole)};
      if (next->device.address > gap.address &&
          !may_bridge(queue, goes_in(first->op), gap, &search))
        break;
      whole.size = LT_MAX(whole.size, end_of(next->device) - whole.address);
    }
    LT_TRY(stage_group(queue, first, next, whole));
  }
  return LT_OK;
}

static lt_status stage_alone(lt_gpu_queue *queue, lt_op op) {
  lt_gpu_piece piece = {{goes_in(&op) ? op.to : op.from, op.size}, &op};
  return stage_group(queue, &piece, &piece + 1, piece.device);
}

lt_status lt_gpu_copy_bytes(lt_gpu_queue *queue, uintptr_t to, const void *from, size_t size) {
  return stage_alone(queue, (lt_op){LT_OP_COPY_IN, 0, to, (uintptr_t)from, size});
}

// The rows are packed in the staging buffer, and the driver spreads or gathers them.
static lt_status copy_rows(lt_gpu_queue *queue, lt_op op, lt_rows rows) {
  bool is_in = goes_in(&op);
  bool can_pack = op.size <= LEAST_STAGING && (is_in ? rows.to_pitch : rows.from_pitch) >= op.size;
  for (size_t count = 1; rows.count; rows.count -= count) {
    if (can_pack) {
      size_t size = rows.count * op.size;
      char *room;
      LT_TRY(take_staging(queue, op.size, &size, &room));
      count = size / op.size;
      lt_gpu_copy copy = {op.kind, op.to, (uintptr_t)room, op.size, {count, rows.to_pitch, op.size},
                          NULL};
      if (is_in) {
        lt_copy_rows(room, (const char *)op.from, op.size,
                     &(lt_rows){count, op.size, rows.from_pitch});
      } else {
        copy = (lt_gpu_copy){
            op.kind, (uintptr_t)room, op.from, op.size, {count, op.size, rows.from_pitch}, NULL};
        LT_TRY(deliver_later(queue, (lt_gpu_delivery){op.to, room, op.size, count, rows.to_pitch}));
      }
      LT_TRY(queue->device->driver->copy(queue->stream, &copy));
    } else {
      LT_TRY(stage_alone(queue, op));
    }
    op.to += count * rows.to_pitch;
    op.from += count * rows.from_pitch;
  }
  return LT_OK;
}

// The address by which the driver can reach the host's side without staging, or 0.
static uintptr_t direct_address(const lt_gpu_queue *queue, const lt_op *op) {
  if (op->size < LEAST_DIRECT) return 0;
  uintptr_t host = goes_in(op) ? op->from : op->to;
  lt_gpu_region region = lt_gpu_regions_find(&queue->device->pinned, host);
  if (!region.end) region.end = foreign_end(queue->device, host, LT_MEMORY_PINNED_HOST);
  if (!region.end || op->size > region.end - host) return 0;
  return region.users ? region.origin + (host - region.begin) : host;
}

lt_status lt_gpu_copy_run(lt_gpu_queue *queue, const lt_batch *batch, const lt_op *first,
                          const lt_op *end) {
  bool is_in = goes_in(first);
  // What is to be sent may be what an earlier copy is still bringing.
  if (is_in && first != batch->ops.at && first[-1].kind == LT_OP_COPY_OUT)
    LT_TRY(lt_gpu_staging_drain(queue));
  queue->pieces.count = 0;
  if (!LT_VECTOR_RESERVE(queue->pieces, (size_t)(end - first))) return lt_out_of_memory();
  for (const lt_op *op = first; op < end; op++) {
    lt_range device = {is_in ? op->to : op->from, op->size};
    uintptr_t direct = op->rows ? 0 : direct_address(queue, op);
    if (op->rows) LT_TRY(copy_rows(queue, *op, batch->rows.at[op->rows - 1]));
    else if (direct) LT_TRY(send(queue, is_in, device, direct));
    else if (op->size) LT_VECTOR_NEXT(queue->pieces) = (lt_gpu_piece){device, op};
  }
  if (queue->pieces.count == 0) return LT_OK;
  qsort(queue->pieces.at, queue->pieces.count, sizeof *queue->pieces.at, compare_pieces);
  // A gap that one of the other copies has filled is no longer fresh.
  queue->fresh.count = 0;
  if (is_in && queue->pieces.count == (size_t)(end - first) && !gather_fresh(queue, batch))
    return lt_out_of_memory();
  return stage_pieces(queue);
}
