#include "streams.h"

#include "../work.h"
#include "backend/cluster/messages.h"
#include "backend/cluster/pipe.h"
#include "base/pages.h"
#include "ending.h"

// No device or image comes near it, and draining more would only look like a hang.
#define LARGEST_STREAM ((size_t)1 << 47)

typedef struct {
  lt_server *server;
  uintptr_t address;
  lt_wire_stream stream;
  bool sends;
  lt_status failure;
} transfer;

static int ranks;

void lt_streams_prepare(int rank_count) { ranks = rank_count; }

// One for each thread, pinned where the driver allows. Threads of a worker never end.
static unsigned char *ring_for(const lt_served_device *device) {
  static LT_THREAD_LOCAL unsigned char *ring;
  lt_memory pinned = {0, LT_PIPE_RING, 4 * LT_KIB, LT_MEMORY_PINNED_HOST};
  if (!ring && device && device->handle && device->backend->allocate(device->handle, &pinned))
    ring = (unsigned char *)pinned.address;
  if (!ring) ring = lt_pages_map(LT_PIPE_RING);
  if (!ring) lt_ending_fail(lt_out_of_memory());
  return ring;
}

// A piece may begin and end in the middle of a row.
static lt_status list_copies(const transfer *moving, size_t offset, lt_range piece) {
  size_t width = moving->stream.width, pitch = moving->stream.pitch;
  while (piece.size) {
    size_t column = offset % width, size = LT_MIN(width - column, piece.size);
    size_t count = size == width ? piece.size / width : 1;
    uintptr_t device = moving->address + offset / width * pitch + column;
    lt_op copy = moving->sends ? (lt_op){LT_OP_COPY_OUT, 0, piece.address, device, size}
                               : (lt_op){LT_OP_COPY_IN, 0, device, piece.address, size};
    lt_rows rows = {count, moving->sends ? width : pitch, moving->sends ? pitch : width};
    LT_TRY(count > 1 ? lt_batch_add_rows(&moving->server->batch, copy, rows)
                     : lt_batch_add(&moving->server->batch, copy));
    offset += count * size;
    piece = (lt_range){piece.address + count * size, piece.size - count * size};
  }
  return LT_OK;
}

static bool relay(void *argument, size_t offset, lt_range piece) {
  transfer *moving = argument;
  if (!moving->failure) moving->failure = list_copies(moving, offset, piece);
  if (!moving->failure) moving->failure = lt_work_run(moving->server);
  return !moving->failure;
}

// Sets `*memory` if the whole payload can lie in one place in this process.
static lt_status find_memory(const transfer *moving, const lt_command *command,
                             unsigned char **memory) {
  static unsigned char notice;
  lt_server *server = moving->server;
  lt_wire_stream stream = moving->stream;
  if (command->kind == LT_COMMAND_WRITE || command->kind == LT_COMMAND_READ) {
    LT_TRY(lt_served_check(server->device, (lt_range){moving->address, stream.width}, stream.count,
                           stream.pitch));
    if (server->device->backend->has_host_memory &&
        (stream.count == 1 || stream.pitch == stream.width))
      *memory = (unsigned char *)moving->address;
    return LT_OK;
  }
  if (stream.count != 1 || (command->kind == LT_COMMAND_NOTIFY && stream.width != sizeof notice))
    return lt_damaged_request();
  if (command->kind == LT_COMMAND_NOTIFY) {
    *memory = &notice;
    return LT_OK;
  }
  server->staged.count = 0;
  if (!LT_VECTOR_RESERVE(server->staged, stream.width)) return lt_out_of_memory();
  server->staged.count = stream.width;
  *memory = server->staged.at;
  return LT_OK;
}

lt_status lt_streams_take(lt_server *server, const lt_command *command, lt_wire_stream stream,
                          lt_status failure) {
  transfer moving = {server, command->subject, stream,
                     command->kind == LT_COMMAND_READ || command->kind == LT_COMMAND_NOTIFY,
                     failure};
  lt_pipe pipe = {.route = {stream.rank, 0}, .sends = moving.sends};
  if (__builtin_mul_overflow(stream.width, stream.count, &pipe.size) ||
      pipe.size > LARGEST_STREAM || stream.rank < 0 || stream.rank >= ranks ||
      stream.channel >= LT_CLUSTER_MOST_CHANNELS) {
    server->is_out_of_step = true;
    return failure ? failure : lt_damaged_request();
  }
  pipe.route.tag = lt_stream_tag(stream.channel);
  if (!failure) moving.failure = find_memory(&moving, command, &pipe.memory);
  if (!pipe.memory) {
    pipe.memory = ring_for(server->device);
    pipe.relay = relay;
    pipe.argument = &moving;
  }
  lt_ending_check(lt_pipe_run(&pipe));
  if (pipe.has_gaps && !moving.failure)
    return lt_fail("rank %d did not send its data", stream.rank);
  return moving.failure;
}
