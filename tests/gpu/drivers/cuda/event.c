#include "driver.h"

enum { EVENT_FLAGS = 7 };

struct CUevent_st {
  CUcontext context;
  CUstream stream; // null until it is recorded
  uint64_t count;  // of the stream's work that comes before it
  bool was_queried, blocks;
};

API cuEventCreate(CUevent *event, unsigned flags) {
  CONTEXT_CALL(OUT_OF_MEMORY);
  REQUIRE(flags <= EVENT_FLAGS, INVALID_VALUE, "unknown flags");
  *event = handle_create("event", sizeof **event);
  (*event)->context = current;
  (*event)->blocks = flags & CU_EVENT_BLOCKING_SYNC;
  return CUDA_SUCCESS;
}

API cuEventRecord(CUevent event, CUstream stream) {
  STREAM_CALL(stream);
  REQUIRE(handle_is_live(event, "event"), INVALID_HANDLE, "no such event");
  TRY(find_stream(stream, &stream));
  REQUIRE(event->context == stream->context, INVALID_HANDLE, "the event is of another context");
  event->stream = stream;
  event->count = stream->queued;
  event->was_queried = false;
  return CUDA_SUCCESS;
}

API cuEventSynchronize(CUevent event) {
  DRIVER_CALL();
  REQUIRE(handle_is_live(event, "event"), INVALID_HANDLE, "no such event");
  if (event->stream && event->stream->done < event->count)
    trace_wait(event->blocks ? "sleep" : "spin");
  return event->stream ? stream_run(event->stream, event->count) : CUDA_SUCCESS;
}

API cuEventQuery(CUevent event) {
  DRIVER_CALL();
  REQUIRE(handle_is_live(event, "event"), INVALID_HANDLE, "no such event");
  if (!event->stream) return CUDA_SUCCESS;
  if (is_pending(event->stream, event->count, event, &event->was_queried))
    return CUDA_ERROR_NOT_READY;
  return stream_run(event->stream, event->count);
}

API cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  STREAM_CALL(stream);
  REQUIRE(flags == 0, INVALID_VALUE, "unknown flags");
  REQUIRE(handle_is_live(event, "event"), INVALID_HANDLE, "no such event");
  TRY(find_stream(stream, &stream));
  if (event->stream)
    stream_add(stream,
               (work){.kind = WORK_WAIT, .awaited = event->stream, .awaited_count = event->count});
  return CUDA_SUCCESS;
}

API cuEventDestroy_v2(CUevent event) {
  DRIVER_CALL();
  REQUIRE(handle_is_live(event, "event"), INVALID_HANDLE, "no such event");
  handle_destroy(event);
  return CUDA_SUCCESS;
}

// LLVM 19 asks for the older name.
#undef cuEventDestroy
API cuEventDestroy(CUevent event) __attribute__((alias("cuEventDestroy_v2")));
