// Copies, launches and waits on a CUDA stream.
#include "backend/cuda/driver.h"

typedef struct {
  lt_cuda_context *context;
  void *handle;
  void *events[LT_GPU_MARKS], *leader_event; // made on first use
} cuda_stream;

lt_status lt_cuda_open_stream(lt_gpu_context *context, lt_gpu_stream **stream) {
  cuda_stream *opened = calloc(1, sizeof *opened);
  if (!opened) return lt_out_of_memory();
  opened->context = (lt_cuda_context *)context;
  lt_status status = LT_CUDA(cuStreamCreate, &opened->handle, LT_CUDA_NON_BLOCKING);
  if (status) free(opened);
  else *stream = (lt_gpu_stream *)opened;
  return status;
}

void *lt_cuda_stream_handle(lt_gpu_stream *stream) { return ((cuda_stream *)stream)->handle; }

// Without this the driver takes a peer's data through the host, which is slower but right.
static void ask_for_peer(lt_cuda_context *context, const lt_cuda_context *peer) {
  uint64_t bit = (uint64_t)1 << (peer->device % 64);
  int can_reach = 0;
  if (atomic_fetch_or(&context->peers_asked, bit) & bit) return;
  lt_cuda.cuDeviceCanAccessPeer(&can_reach, context->device, peer->device);
  if (can_reach) lt_cuda.cuCtxEnablePeerAccess(peer->context, 0);
}

static lt_status copy_row(const cuda_stream *stream, const lt_gpu_copy *copy, size_t row) {
  uintptr_t to = copy->to + row * copy->rows.to_pitch,
            from = copy->from + row * copy->rows.from_pitch;
  if (copy->kind == LT_OP_COPY_IN)
    return LT_CUDA(cuMemcpyHtoDAsync_v2, to, (const void *)from, copy->size, stream->handle);
  if (copy->kind == LT_OP_COPY_OUT)
    return LT_CUDA(cuMemcpyDtoHAsync_v2, (void *)to, from, copy->size, stream->handle);
  const lt_cuda_context *source = (lt_cuda_context *)copy->source;
  if (source == stream->context)
    return LT_CUDA(cuMemcpyDtoDAsync_v2, to, from, copy->size, stream->handle);
  ask_for_peer(stream->context, source);
  return LT_CUDA(cuMemcpyPeerAsync, to, stream->context->context, from, source->context, copy->size,
                 stream->handle);
}

static lt_cuda_side side_at(uintptr_t address, bool is_host, size_t pitch) {
  if (is_host)
    return (lt_cuda_side){
        .memory_type = LT_CUDA_HOST_MEMORY, .host = (void *)address, .pitch = pitch};
  return (lt_cuda_side){.memory_type = LT_CUDA_DEVICE_MEMORY, .device = address, .pitch = pitch};
}

lt_status lt_cuda_copy(lt_gpu_stream *handle, const lt_gpu_copy *copy) {
  const cuda_stream *stream = (cuda_stream *)handle;
  lt_rows rows = copy->rows;
  // Within a device, CUDA promises 2-D copies only for pitches that it has chosen itself.
  if (rows.count > 1 && copy->kind != LT_OP_COPY_ACROSS &&
      LT_MAX(rows.to_pitch, rows.from_pitch) <= stream->context->most_pitch) {
    lt_cuda_rectangle rectangle = {
        side_at(copy->from, copy->kind == LT_OP_COPY_IN, rows.from_pitch),
        side_at(copy->to, copy->kind == LT_OP_COPY_OUT, rows.to_pitch), copy->size, rows.count};
    return LT_CUDA(cuMemcpy2DAsync_v2, &rectangle, stream->handle);
  }
  for (size_t row = 0; row < rows.count; row++) LT_TRY(copy_row(stream, copy, row));
  return LT_OK;
}

lt_status lt_cuda_fill(lt_gpu_stream *stream, lt_range range, unsigned char byte) {
  return LT_CUDA(cuMemsetD8Async, range.address, byte, range.size, lt_cuda_stream_handle(stream));
}

// A kernel gets more than the usual shared memory only on request. It asks for all that there is,
// so that threads which launch it with different amounts cannot undo each other's request.
static lt_status allow_team_memory(const lt_cuda_context *context, void *function,
                                   uint32_t wanted) {
  int fixed;
  LT_TRY(LT_CUDA(cuFuncGetAttribute, &fixed, LT_CUDA_FUNCTION_STATIC_MEMORY, function));
  if ((uint32_t)fixed + wanted <= context->usual_team_memory) return LT_OK;
  return LT_CUDA(cuFuncSetAttribute, function, LT_CUDA_FUNCTION_MOST_DYNAMIC_MEMORY,
                 (int)context->most_team_memory - fixed);
}

lt_status lt_cuda_launch(lt_gpu_stream *handle, lt_gpu_function *function, const lt_gpu_grid *grid,
                         lt_bytes parameters) {
  const cuda_stream *stream = (cuda_stream *)handle;
  if (grid->team_memory) LT_TRY(allow_team_memory(stream->context, function, grid->team_memory));
  void *extra[] = {(void *)LT_CUDA_PARAMETERS_AT, (void *)parameters.at,
                   (void *)LT_CUDA_PARAMETERS_SIZE, &parameters.size,
                   (void *)LT_CUDA_PARAMETERS_END};
  return LT_CUDA(cuLaunchKernel, function, grid->teams[0], grid->teams[1], grid->teams[2],
                 grid->threads[0], grid->threads[1], grid->threads[2], grid->team_memory,
                 stream->handle, NULL, parameters.size ? extra : NULL);
}

static lt_status record(void **event, const cuda_stream *stream) {
  if (!*event) LT_TRY(LT_CUDA(cuEventCreate, event, LT_CUDA_WITHOUT_TIMING));
  return LT_CUDA(cuEventRecord, *event, stream->handle);
}

lt_status lt_cuda_mark(lt_gpu_stream *handle, int mark) {
  cuda_stream *stream = (cuda_stream *)handle;
  return record(&stream->events[mark], stream);
}

// A wait goes by the event's record at the time of the call, so one event serves all leaders.
lt_status lt_cuda_follow(lt_gpu_stream *handle, const lt_gpu_stream *leader) {
  cuda_stream *stream = (cuda_stream *)handle;
  LT_TRY(record(&stream->leader_event, (const cuda_stream *)leader));
  return LT_CUDA(cuStreamWaitEvent, stream->handle, stream->leader_event, 0);
}

lt_status lt_cuda_wait(lt_gpu_stream *handle, int mark) {
  const cuda_stream *stream = (cuda_stream *)handle;
  return mark == LT_GPU_ALL_WORK ? LT_CUDA(cuStreamSynchronize, stream->handle)
                                 : LT_CUDA(cuEventSynchronize, stream->events[mark]);
}

lt_status lt_cuda_query(lt_gpu_stream *handle, int mark, bool *is_done) {
  const cuda_stream *stream = (cuda_stream *)handle;
  bool is_all = mark == LT_GPU_ALL_WORK;
  int result =
      is_all ? lt_cuda.cuStreamQuery(stream->handle) : lt_cuda.cuEventQuery(stream->events[mark]);
  if (result != LT_CUDA_NOT_READY)
    LT_TRY(lt_cuda_check(is_all ? "cuStreamQuery" : "cuEventQuery", result));
  *is_done = result == LT_CUDA_SUCCESS;
  return LT_OK;
}
