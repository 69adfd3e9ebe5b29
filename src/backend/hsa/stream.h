// A stream is a chain of steps. Each is a kernel or a copy with a signal that falls to 0 when it is
// complete, and starts only after the step before it.
#ifndef LIGHTER_BACKEND_HSA_STREAM_H
#define LIGHTER_BACKEND_HSA_STREAM_H

#include "backend/hsa/context.h"

enum { LT_HSA_STREAM_SIGNALS = 64 };

struct lt_gpu_stream {
  lt_gpu_context *context;
  // Counts of steps: all that were started, those known to be complete, and those before the stream
  // was last idle. Signals are used in turn from there, so short chains need only the first few.
  uint64_t started, complete, origin;
  uint64_t marks[LT_GPU_MARKS];
  lt_hsa_signal signals[LT_HSA_STREAM_SIGNALS];
  lt_hsa_signal last_signal; // these two stay as they are when it becomes idle
  lt_hsa_queue *last_queue;  // null after a copy

  lt_hsa_queue *queue;    // from its first packet until it is idle
  lt_hsa_queue own_queue; // for good, once an interop object has asked for one

  struct {
    unsigned char *at;
    size_t size, used;
  } scratch;
  void *relay; // pinned, for copies between GPUs that cannot reach each other
};

typedef struct {
  lt_hsa_signal done;
  lt_hsa_signal after; // a handle of 0 if all earlier steps are known to be complete
} lt_hsa_step;

// Readies the next step, which only counts once it is committed.
LT_MUST_USE lt_status lt_hsa_stream_prepare(lt_gpu_stream *stream, lt_hsa_step *step);

static inline void lt_hsa_stream_commit(lt_gpu_stream *stream, lt_hsa_step step,
                                        lt_hsa_queue *queue) {
  stream->started++;
  stream->last_signal = step.done;
  stream->last_queue = queue;
}

// Host memory that the next step may read, such as a kernel's arguments. `alignment` is at most a
// page.
LT_MUST_USE lt_status lt_hsa_stream_scratch(lt_gpu_stream *stream, size_t size, size_t alignment,
                                            unsigned char **scratch);

// Makes a step of a kernel dispatch or a barrier, whose header needs no more than its type.
LT_MUST_USE lt_status lt_hsa_stream_push(lt_gpu_stream *stream, lt_hsa_packet packet);

// Until the first `steps` steps are complete.
LT_MUST_USE lt_status lt_hsa_stream_await(lt_gpu_stream *stream, uint64_t steps);

LT_MUST_USE lt_status lt_hsa_stream_open(lt_gpu_context *context, lt_gpu_stream **stream);
LT_MUST_USE lt_status lt_hsa_stream_mark(lt_gpu_stream *stream, int mark);
LT_MUST_USE lt_status lt_hsa_stream_follow(lt_gpu_stream *stream, const lt_gpu_stream *leader);
LT_MUST_USE lt_status lt_hsa_stream_query(lt_gpu_stream *stream, int mark, bool *is_done);

// An AQL queue. `queue` is zeroed.
LT_MUST_USE lt_status lt_hsa_queue_create(lt_gpu_context *context, lt_hsa_queue *queue);

LT_MUST_USE lt_status lt_hsa_copy(lt_gpu_stream *stream, const lt_gpu_copy *copy);
LT_MUST_USE lt_status lt_hsa_fill(lt_gpu_stream *stream, lt_range range, unsigned char byte);

LT_MUST_USE lt_status lt_hsa_launch(lt_gpu_stream *stream, lt_gpu_function *function,
                                    const lt_gpu_grid *grid, lt_bytes parameters);

#endif
