// Nothing in a stream happens until something waits for it, and then no more than must.
#include "driver.h"

#include <assert.h>
#include <stdlib.h>

static CUstream newest;

static CUstream set_up(CUstream stream, bool joins_null_stream) {
  *stream = (struct CUstream_st){.context = current,
                                 .number = newest ? newest->number + 1 : 0,
                                 .joins_null_stream = joins_null_stream,
                                 .older = newest};
  return newest = stream;
}

CUresult find_stream(CUstream given, CUstream *stream) {
  REQUIRE(!given || handle_is_live(given, "stream"), INVALID_HANDLE, "no such stream");
  if (!given && !current->null_stream) {
    CUstream created = malloc(sizeof *created);
    if (!created) abort();
    current->null_stream = set_up(created, false);
  }
  *stream = given ? given : current->null_stream;
  return CUDA_SUCCESS;
}

void infer_context(CUstream stream) {
  if (handle_is_live(stream, "stream") && stream->context->infers_contexts)
    current = stream->context;
}

static void append(CUstream stream, work added) {
  work *copy = malloc(sizeof *copy);
  if (!copy) abort();
  *copy = added;
  *(stream->first ? &stream->last->next : &stream->first) = copy;
  stream->last = copy;
  stream->queued++;
  stream->was_queried = false;
}

static void mark_earlier(CUstream stream, uint64_t count) {
  uint64_t known = stream->before_launch, index = stream->done;
  if (count <= known) return;
  stream->before_launch = count;
  for (const work *piece = stream->first; piece && index < count; piece = piece->next, index++)
    if (piece->kind == WORK_WAIT && index >= known)
      mark_earlier(piece->awaited, piece->awaited_count);
}

// Kernels run one at a time here, so the trace tells which a GPU could run together.
static void trace_unordered(CUstream stream, const char *kernel) {
  for (CUstream other = newest; other; other = other->older) other->before_launch = 0;
  mark_earlier(stream, stream->queued);
  for (CUstream other = newest; other; other = other->older) {
    uint64_t index = other->done;
    for (const work *piece = other->first; piece; piece = piece->next, index++)
      if (piece->kind == WORK_KERNEL && index >= other->before_launch &&
          other->context == stream->context)
        core_trace("unordered", "\"kernels\":[\"%s\",\"%s\"]", piece->launch.name, kernel);
  }
}

void stream_add(CUstream stream, work added) {
  CUstream null_stream = stream->context->null_stream;
  for (CUstream other = newest; other; other = other->older) {
    bool comes_first = stream == null_stream
                           ? other->joins_null_stream && other->context == stream->context
                           : stream->joins_null_stream && other == null_stream;
    if (comes_first && other->first)
      append(stream, (work){.kind = WORK_WAIT, .awaited = other, .awaited_count = other->queued});
  }
  if (added.kind == WORK_KERNEL) trace_unordered(stream, added.launch.name);
  append(stream, added);
}

static bool perform(const work *piece) {
  switch (piece->kind) {
  case WORK_COPY: return core_copy(&piece->transfer);
  case WORK_FILL: return core_fill(piece->transfer.to, piece->transfer.size, &piece->byte, 1);
  case WORK_KERNEL: return core_run(&piece->launch);
  default: return true;
  }
}

CUresult stream_run(CUstream stream, uint64_t count) {
  while (stream->done < count) {
    assert(stream->first);
    // Either may let another thread in, which may do this stream's work.
    uint64_t done = stream->done;
    if (stream->first->kind == WORK_KERNEL) core_await_overlap();
    else if (stream->first->kind == WORK_WAIT)
      stream_run(stream->first->awaited, stream->first->awaited_count);
    if (stream->done != done) continue;
    work *piece = stream->first;
    if (piece->has_started) {
      core_pause();
      continue;
    }
    piece->has_started = true;
    if (!stream->context->fault && !perform(piece))
      stream->context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (piece->module) piece->module->kernels_queued--;
    stream->first = piece->next;
    stream->done++;
    free((void *)piece->launch.parameters);
    free(piece);
  }
  return stream->context->fault;
}

API cuStreamCreate(CUstream *stream, unsigned flags) {
  CONTEXT_CALL(OUT_OF_MEMORY);
  REQUIRE(flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE, "unknown flags");
  *stream = set_up(handle_create("stream", sizeof **stream), flags != CU_STREAM_NON_BLOCKING);
  return CUDA_SUCCESS;
}

// A stream knows its context, so only the null stream needs a current one.
static CUresult find_own_stream(CUstream given, CUstream *stream) {
  if (!given) TRY(check_context());
  return find_stream(given, stream);
}

_Thread_local const void *last_queried;

void trace_wait(const char *how) { core_trace("wait", "\"how\":\"%s\"", how); }

static bool has_kernel(CUstream stream, uint64_t count) {
  uint64_t index = stream->done;
  for (const work *piece = stream->first; piece && index < count; piece = piece->next, index++)
    if (piece->kind == WORK_KERNEL) return true;
  return false;
}

// Work is never ready at the first asking.
bool is_pending(CUstream stream, uint64_t count, const void *asked, bool *was_queried) {
  if (stream->done >= count) return false;
  if (stream->context->is_slow && has_kernel(stream, count)) return true;
  if (*was_queried && last_queried == asked) trace_wait("poll");
  bool is_first = !*was_queried;
  last_queried = asked;
  *was_queried = true;
  return is_first;
}

API cuStreamSynchronize(CUstream stream) {
  DRIVER_CALL();
  TRY(find_own_stream(stream, &stream));
  if (stream->first) trace_wait("spin");
  return stream_run(stream, stream->queued);
}

API cuStreamQuery(CUstream stream) {
  DRIVER_CALL();
  TRY(find_own_stream(stream, &stream));
  if (is_pending(stream, stream->queued, stream, &stream->was_queried)) return CUDA_ERROR_NOT_READY;
  return stream_run(stream, stream->queued);
}

API cuStreamDestroy_v2(CUstream stream) {
  DRIVER_CALL();
  REQUIRE(handle_is_live(stream, "stream"), INVALID_HANDLE, "no such stream");
  stream_run(stream, stream->queued);
  handle_destroy(stream);
  return CUDA_SUCCESS;
}
