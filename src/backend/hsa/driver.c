// The back end's and the driver's tables, and the queue that an interop object lends to the
// program.
#include "backend/gpu/gpu.h"
#include "backend/hsa/hsa.h"
#include "backend/hsa/module.h"
#include "backend/hsa/stream.h"
#include "base/log.h"

enum { FOREIGN_RUNTIME_HSA = 7, VENDOR_AMD = 1 };

// The program's packets must not hold up other streams, so it gets a queue that they do not share.
static lt_status lend_queue(lt_gpu_stream *stream) {
  if (stream->own_queue.ring) return LT_OK;
  LT_TRY(lt_hsa_stream_await(stream, stream->started));
  return lt_hsa_queue_create(stream->context, &stream->own_queue);
}

static void foreign_handles(lt_gpu_context *context, lt_gpu_stream *stream,
                            lt_foreign_handles *handles) {
  lt_status status = lend_queue(stream);
  if (status)
    lt_log_warning(NULL, &lt_hsa_driver, lt_status_wrap(status, "an interop object has no queue"));
  *handles = (lt_foreign_handles){.runtime_id = FOREIGN_RUNTIME_HSA,
                                  .vendor_id = VENDOR_AMD,
                                  .runtime_name = "hsa",
                                  .vendor_name = "amd",
                                  .device = &context->agent,
                                  .queue = stream->own_queue.ring};
}

static lt_status wait_for(lt_gpu_stream *stream, int mark) {
  if (mark != LT_GPU_ALL_WORK) return lt_hsa_stream_await(stream, stream->marks[mark]);
  // A barrier stands for whatever the program has added since the stream's last packet.
  const lt_hsa_queue *lent = &stream->own_queue;
  if (LT_UNLIKELY(lent->ring) && !stream->context->fault &&
      stream->context->hsa->queue_load_write_index_relaxed(lent->ring) != lent->written)
    LT_TRY(lt_hsa_stream_push(
        stream, (lt_hsa_packet){.barrier = {.header = LT_HSA_PACKET_TYPE_BARRIER_AND}}));
  return lt_hsa_stream_await(stream, stream->started);
}

// The library destroys its static objects at exit, and would go on using them.
static atomic_bool has_ended;

static void before_driver_ends(void) { has_ended = true; }

static lt_status enter(lt_gpu_context *context) {
  (void)context;
  return LT_UNLIKELY(has_ended) ? lt_gpu_driver_has_ended() : LT_OK;
}

const lt_gpu_driver lt_hsa_driver = {
    .open = lt_hsa_context_open,
    .enter = enter,
    .load = lt_hsa_module_load,
    .unload = lt_hsa_module_unload,
    .find_global = lt_hsa_module_find_global,
    .find_function = lt_hsa_module_find_function,
    .allocate = lt_hsa_allocate,
    .release = lt_hsa_release,
    .pin = lt_hsa_pin,
    .unpin = lt_hsa_unpin,
    .open_stream = lt_hsa_stream_open,
    .copy = lt_hsa_copy,
    .fill = lt_hsa_fill,
    .launch = lt_hsa_launch,
    .mark = lt_hsa_stream_mark,
    .follow = lt_hsa_stream_follow,
    .wait = wait_for,
    .query = lt_hsa_stream_query,
    .foreign_handles = foreign_handles,
};

static int count_devices(void) { return (int)lt_hsa_system_get()->gpus.count; }

static lt_device_traits traits(int index) { return lt_hsa_system_get()->contexts[index].traits; }

static lt_status open_device(int index, lt_device_place place, lt_backend_device **device) {
  LT_TRY(enter(NULL));
  return lt_gpu_open(&lt_hsa_driver, index, place, device);
}

const lt_backend lt_hsa_backend = {
    .kind = "hsa",
    .machine = EM_AMDGPU,
    .count_devices = count_devices,
    .traits = traits,
    .describe = lt_hsa_describe,
    .open = open_device,
    .before_driver_ends = before_driver_ends,
    LT_GPU_OPERATIONS,
};
