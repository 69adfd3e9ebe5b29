#include "backend/remote/submit.h"

#include "backend/copy.h"
#include "backend/remote/call.h"
#include "host/libomp.h"

#include <stdio.h>
#include <stdio_ext.h>

void lt_remote_flush_output(void) {
  if (__fpending(stdout)) fflush(stdout);
}

static void *reach(const lt_remote_device *device, uintptr_t address, size_t size) {
  return device->transport->reach(device->link, address, size);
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
  } else if (!call->failure) {
    call->failure = lt_out_of_memory();
  }
  free(buffer);
}

static size_t span(size_t width, size_t count, size_t pitch) { return (count - 1) * pitch + width; }

static void copy(lt_call *call, const lt_batch *batch, lt_op op) {
  lt_rows rows = op.rows ? batch->rows.at[op.rows - 1] : (lt_rows){.count = 1};
  lt_remote_device *source = op.kind == LT_OP_COPY_ACROSS ? batch->source : call->device;
  char *to = (char *)op.to, *from = (char *)op.from;
  if (op.kind != LT_OP_COPY_OUT)
    to = reach(call->device, op.to, span(op.size, rows.count, rows.to_pitch));
  if (op.kind != LT_OP_COPY_IN)
    from = reach(source, op.from, span(op.size, rows.count, rows.from_pitch));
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

static void launch(lt_call *call, const lt_launch *given) {
  const lt_remote_kernel *kernel = given->kernel;
  lt_wire_launch sent = {.trip_count = given->trip_count,
                         .teams = given->teams,
                         .threads = given->threads,
                         .thread_limit = lt_libomp_is_loaded() ? omp_get_thread_limit() : 0,
                         .team_memory = given->team_memory,
                         .environment = given->environment};
  size_t parameter_bytes = given->parameter_count * sizeof *given->parameters;
  unsigned char bytes[sizeof sent + parameter_bytes];
  memcpy(bytes, &sent, sizeof sent);
  memcpy(bytes + sizeof sent, given->parameters, parameter_bytes);
  lt_remote_flush_output();
  lt_call_add(call,
              LT_COMMAND(LAUNCH, kernel->found.kernel, (uint64_t)*call->device->place.device_count),
              bytes, sizeof bytes);
}

lt_status lt_remote_submit(lt_backend_device *device, const lt_batch *batch,
                           lt_backend_queue **queue) {
  (void)queue;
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
    case LT_OP_NOTIFY:
      if (is_caught_up(&call)) batch->notify(batch->notify_argument);
      break;
    case LT_OP_LAUNCH: launch(&call, batch->launch); break;
    }
  }
  return lt_call_end(&call);
}
