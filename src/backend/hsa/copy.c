// Copies and fills, as steps of a stream.
#include "backend/hsa/module.h"
#include "backend/hsa/stream.h"

enum { RELAY_BYTES = 4 << 20, FILL_SEED_BYTES = 4096, RECTANGLE_ALIGNMENT = 4 };

// HSA picks the copy engine by the two agents.
typedef struct {
  lt_hsa_agent agent;
  uintptr_t address;
} place;

static lt_status copy_bytes(lt_gpu_stream *stream, place to, place from, size_t size) {
  const lt_hsa_library *hsa = stream->context->hsa;
  lt_hsa_step step;
  LT_TRY(lt_hsa_stream_prepare(stream, &step));
  bool waits = step.after.handle != 0;
  lt_hsa_result result =
      hsa->amd_memory_async_copy((void *)to.address, to.agent, (const void *)from.address,
                                 from.agent, size, waits, waits ? &step.after : NULL, step.done);
  if (!result) lt_hsa_stream_commit(stream, step, NULL);
  return lt_hsa_check(hsa, result, "start a copy");
}

static place advanced(place start, size_t offset) {
  return (place){start.agent, start.address + offset};
}

static lt_status copy_through_host(lt_gpu_stream *stream, place to, place from, size_t size) {
  lt_gpu_context *context = stream->context;
  if (!stream->relay)
    stream->relay = lt_hsa_allocate_on_host(context, context->host_pools.fine, RELAY_BYTES);
  if (!stream->relay) return lt_fail("cannot allocate host memory for a copy between two GPUs");
  place relay = {context->host, (uintptr_t)stream->relay};
  for (size_t done = 0; done < size; done += RELAY_BYTES) {
    size_t part = LT_MIN(size - done, RELAY_BYTES);
    LT_TRY(copy_bytes(stream, relay, advanced(from, done), part));
    LT_TRY(copy_bytes(stream, advanced(to, done), relay, part));
  }
  return LT_OK;
}

// The engine wants an aligned base and pitch, and rows that end within the pitch.
static bool describe_side(uintptr_t address, size_t pitch, size_t width, lt_hsa_pitched *side,
                          lt_hsa_dim3 *offset) {
  *offset = (lt_hsa_dim3){.x = address % RECTANGLE_ALIGNMENT};
  *side = (lt_hsa_pitched){.base = (void *)(address - offset->x), .pitch = pitch};
  return pitch % RECTANGLE_ALIGNMENT == 0 && pitch <= UINT32_MAX &&
         lt_fits(offset->x, width, pitch);
}

// A refusal is no failure: some GPUs have no such engine, and the largest pitch differs among them.
static lt_status try_rectangle(lt_gpu_stream *stream, const lt_gpu_copy *copy, bool *is_started) {
  lt_hsa_pitched to, from;
  lt_hsa_dim3 to_offset, from_offset;
  if (copy->rows.count > UINT32_MAX ||
      !describe_side(copy->to, copy->rows.to_pitch, copy->size, &to, &to_offset) ||
      !describe_side(copy->from, copy->rows.from_pitch, copy->size, &from, &from_offset))
    return LT_OK;
  lt_hsa_dim3 range = {(uint32_t)copy->size, (uint32_t)copy->rows.count, 1};
  uint32_t direction = copy->kind == LT_OP_COPY_IN    ? LT_hsaHostToDevice
                       : copy->kind == LT_OP_COPY_OUT ? LT_hsaDeviceToHost
                                                      : LT_hsaDeviceToDevice;
  lt_hsa_step step;
  LT_TRY(lt_hsa_stream_prepare(stream, &step));
  bool waits = step.after.handle != 0;
  *is_started = !stream->context->hsa->amd_memory_async_copy_rect(
      &to, &to_offset, &from, &from_offset, &range, stream->context->agent, direction, waits,
      waits ? &step.after : NULL, step.done);
  if (*is_started) lt_hsa_stream_commit(stream, step, NULL);
  return LT_OK;
}

// HSA may use the engines of either GPU.
static bool reach_each_other(lt_gpu_context *target, const lt_gpu_copy *copy) {
  return lt_hsa_is_peer(target, copy->source) && lt_hsa_is_peer(copy->source, target) &&
         !lt_hsa_module_holds(target, copy->to) && !lt_hsa_module_holds(copy->source, copy->from);
}

lt_status lt_hsa_copy(lt_gpu_stream *stream, const lt_gpu_copy *copy) {
  if (!copy->size) return LT_OK; // HSA would leave the signal as it is
  lt_gpu_context *context = stream->context;
  bool is_from_other = copy->kind == LT_OP_COPY_ACROSS && copy->source != context;
  if (copy->rows.count > 1 && !is_from_other) {
    bool is_started = false;
    LT_TRY(try_rectangle(stream, copy, &is_started));
    if (is_started) return LT_OK;
  }
  place to = {copy->kind == LT_OP_COPY_OUT ? context->host : context->agent, copy->to};
  place from = {copy->kind == LT_OP_COPY_IN ? context->host : context->agent, copy->from};
  if (is_from_other) from.agent = copy->source->agent;
  __auto_type copy_row =
      is_from_other && !reach_each_other(context, copy) ? copy_through_host : copy_bytes;
  // Rows cannot share a signal: where PCIe lacks atomics, the engine stores a value into it.
  for (size_t row = 0; row < copy->rows.count; row++)
    LT_TRY(copy_row(stream, advanced(to, row * copy->rows.to_pitch),
                    advanced(from, row * copy->rows.from_pitch), copy->size));
  return LT_OK;
}

// hsa_amd_memory_fill takes only whole words, ignores the stream's order, and blocks, for ever if
// the GPU faults. So the first bytes are copied in, and the device doubles them.
lt_status lt_hsa_fill(lt_gpu_stream *stream, lt_range range, unsigned char byte) {
  if (!range.size) return LT_OK;
  size_t filled = LT_MIN(range.size, FILL_SEED_BYTES);
  unsigned char *seed;
  LT_TRY(lt_hsa_stream_scratch(stream, filled, LT_CACHE_LINE, &seed));
  memset(seed, byte, filled);
  place start = {stream->context->agent, range.address};
  LT_TRY(copy_bytes(stream, start, (place){stream->context->host, (uintptr_t)seed}, filled));
  for (; filled < range.size; filled *= 2)
    LT_TRY(copy_bytes(stream, advanced(start, filled), start, LT_MIN(filled, range.size - filled)));
  return LT_OK;
}
