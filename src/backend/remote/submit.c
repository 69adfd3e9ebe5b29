// A batch as commands. Copies that the transport lets the host make itself need none.

#include "backend/copy.h"
#include "backend/remote/call.h"
#include "backend/remote/surroundings.h"
#include "base/source.h"
#include "base/stack.h"
#include "host/host.h"

#include <stdio.h>
#include <stdio_ext.h>

void lt_remote_flush_output(void) {
  if (__fpending(stdout)) fflush(stdout);
}

static void *reach(const lt_remote_device *device, uintptr_t address, size_t size) {
  return device->transport->reach ? device->transport->reach(device->link, address, size) : NULL;
}

// What the host does itself must come after the commands before it.
static bool is_caught_up(lt_call *call) {
  lt_call_flush(call);
  return !call->failure;
}

// Between two workers' own memory, such as their declare target variables.
static void relay(lt_call *call, lt_remote_device *source, lt_op copy) {
  void *buffer = is_caught_up(call) ? malloc(copy.size) : NULL;
  if (buffer) {
    lt_call reading;
    lt_call_begin(&reading, source);
    lt_call_read(&reading, buffer, copy.from, copy.size);
    call->failure = lt_call_end(&reading);
    lt_call_write(call, copy.to, buffer, copy.size);
    lt_call_flush(call);
  } else if (!call->failure) {
    call->failure = lt_out_of_memory();
  }
  free(buffer);
}

// From worker to worker. Each waits for the other, so both are told before either is waited for.
static void stream_across(lt_call *call, lt_remote_device *source, lt_op op, lt_rows rows) {
  lt_wire_stream *in = lt_call_reserve_stream(call, LT_COMMAND(WRITE, op.to, 0));
  if (!in) return;
  lt_call sending;
  lt_call_begin(&sending, source);
  lt_wire_stream *out = lt_call_reserve_stream(&sending, LT_COMMAND(READ, op.from, 0));
  if (out) {
    uint32_t channel = call->channel->number;
    *in = (lt_wire_stream){op.size, rows.count, rows.to_pitch, source->rank, channel};
    *out = (lt_wire_stream){op.size, rows.count, rows.from_pitch, call->device->rank, channel};
    lt_call_send(&sending);
    lt_call_flush(call);
  }
  lt_status cause = lt_call_end(&sending);
  if (!cause) return;
  lt_status_free(call->failure);
  call->failure = cause;
}

static void copy_across(lt_call *call, lt_remote_device *source, lt_op op, lt_rows rows) {
  lt_wire_copy near = {(uint64_t)source->index, op.from, rows};
  if (source->rank == call->device->rank && source->machine == call->device->machine)
    lt_call_add(call, LT_COMMAND(COPY, op.to, op.size), &near, sizeof near);
  else stream_across(call, source, op, rows);
}

static void copy(lt_call *call, const lt_batch *batch, lt_op op) {
  lt_rows rows = lt_batch_rows(batch, &op);
  lt_remote_device *source = op.kind == LT_OP_COPY_ACROSS ? batch->source : call->device;
  if (op.kind == LT_OP_COPY_ACROSS && source->transport->has_streams) {
    copy_across(call, source, op, rows);
    return;
  }
  char *to = (char *)op.to, *from = (char *)op.from;
  if (op.kind != LT_OP_COPY_OUT)
    to = reach(call->device, op.to, lt_rows_span(op.size, rows.count, rows.to_pitch));
  if (op.kind != LT_OP_COPY_IN)
    from = reach(source, op.from, lt_rows_span(op.size, rows.count, rows.from_pitch));
  if (to && from) {
    if (!is_caught_up(call)) return;
    if (op.rows) lt_copy_rows(to, from, op.size, &rows);
    else lt_copy(to, from, op.size);
    return;
  }
  for (size_t row = 0; row < rows.count; row++) {
    size_t to_offset = row * rows.to_pitch, from_offset = row * rows.from_pitch;
    if (from) lt_call_write(call, op.to + to_offset, from + from_offset, op.size);
    else if (op.kind == LT_OP_COPY_OUT)
      lt_call_read(call, to + to_offset, op.from + from_offset, op.size);
    else
      relay(call, source, (lt_op){op.kind, 0, op.to + to_offset, op.from + from_offset, op.size});
  }
}

static void fill(lt_call *call, lt_op op) {
  void *to = reach(call->device, op.to, op.size);
  unsigned char byte = (unsigned char)op.from;
  if (!to) lt_call_add(call, LT_COMMAND(FILL, op.to, op.size), &byte, sizeof byte);
  else if (is_caught_up(call)) memset(to, byte, op.size);
}

// For the message of a worker that is killed, after which the launcher lets rank 0 say nothing.
static LT_COLD void tell_place(lt_call *call, lt_remote_kernel *kernel, const char *site) {
  kernel->has_told_place = true;
  if (!call->device->rank) return;
  lt_label place = lt_source_position(site);
  lt_call_add(call, LT_COMMAND(PLACE, kernel->found.kernel, 0), place.text, strlen(place.text) + 1);
}

static void launch(lt_call *call, const lt_launch *given) {
  lt_remote_kernel *kernel = given->kernel;
  if (!kernel->has_told_place) tell_place(call, kernel, given->site);
  lt_wire_launch sent = {.trip_count = given->trip_count,
                         .teams = given->teams,
                         .threads = given->threads,
                         .thread_limit = lt_host.thread_limit(),
                         .team_memory = given->team_memory,
                         .stack_kib = (uint32_t)LT_MIN(lt_stack_room() / LT_KIB, UINT32_MAX),
                         .environment = (uint8_t)given->environment,
                         .groupprivate_fallback = given->groupprivate_fallback,
                         .is_deferred = given->is_deferred,
                         .has_grid = given->bare_grid && lt_machine_is_gpu(call->device->machine)};
  size_t grid_bytes = sent.has_grid ? LT_WIRE_GRID_NUMBERS * sizeof *given->bare_grid : 0;
  size_t parameter_bytes = given->parameter_count * sizeof *given->parameters;
  unsigned char bytes[sizeof sent + grid_bytes + parameter_bytes];
  memcpy(bytes, &sent, sizeof sent);
  if (grid_bytes) memcpy(bytes + sizeof sent, given->bare_grid, grid_bytes);
  memcpy(bytes + sizeof sent + grid_bytes, given->parameters, parameter_bytes);
  lt_surroundings_update(call);
  lt_remote_flush_output();
  lt_call_add(call,
              LT_COMMAND(LAUNCH, kernel->found.kernel, (uint64_t)*call->device->place.device_count),
              bytes, sizeof bytes);
  if (given->time_ns)
    lt_call_ask(call, LT_COMMAND(TIME, 0, 0), (lt_bytes){0},
                (lt_range){(uintptr_t)given->time_ns, sizeof *given->time_ns});
}

// A streamed copy needs this thread for each of its pieces. The rest is the worker's to do.
static bool may_detach(const lt_call *call, const lt_batch *batch) {
  if (batch->is_polled) return call->channel && !call->channel->streams.count;
  size_t count = batch->ops.count;
  return count && batch->ops.at[count - 1].kind == LT_OP_LAUNCH && batch->launch->is_polled;
}

lt_status lt_remote_submit(lt_backend_device *device, const lt_batch *batch,
                           lt_backend_queue **queue) {
  lt_call call;
  lt_call_begin(&call, (lt_remote_device *)device);
  LT_FOR_EACH(const lt_op, op, batch->ops) {
    switch (op->kind) {
    case LT_OP_COPY_IN:
    case LT_OP_COPY_OUT:
    case LT_OP_COPY_ACROSS: copy(&call, batch, *op); break;
    case LT_OP_STORE:
      copy(&call, batch, (lt_op){LT_OP_COPY_IN, 0, op->to, (uintptr_t)&op->from, sizeof op->from});
      break;
    case LT_OP_FILL: fill(&call, *op); break;
    case LT_OP_NOTIFY: lt_call_notify(&call, batch); break;
    case LT_OP_LAUNCH: launch(&call, batch->launch); break;
    }
  }
  if (may_detach(&call, batch) && (*queue = (lt_backend_queue *)lt_call_detach(&call)))
    return LT_OK;
  return lt_call_end(&call);
}

bool lt_remote_test(lt_backend_device *handle, lt_backend_queue *queue) {
  const lt_remote_device *device = (lt_remote_device *)handle;
  return device->transport->test(device->link, (lt_channel *)queue);
}

lt_status lt_remote_finish(lt_backend_device *device, lt_backend_queue *queue) {
  return lt_call_end_detached((lt_remote_device *)device, (lt_channel *)queue);
}
