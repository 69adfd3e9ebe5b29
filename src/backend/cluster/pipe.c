#include "backend/cluster/pipe.h"

static lt_range piece_at(const lt_pipe *pipe, size_t index) {
  size_t offset = index * LT_PIPE_PIECE;
  return (lt_range){(uintptr_t)pipe->memory + (pipe->relay ? offset % LT_PIPE_RING : offset),
                    LT_MIN(pipe->size - offset, LT_PIPE_PIECE)};
}

static lt_status start_piece(const lt_pipe *pipe, size_t index, lt_message *message) {
  lt_range piece = piece_at(pipe, index);
  if (!pipe->sends) return lt_mpi_receive(pipe->route, (void *)piece.address, piece.size, message);
  if (pipe->relay && !pipe->relay(pipe->argument, index * LT_PIPE_PIECE, piece)) piece.size = 0;
  return lt_mpi_send(pipe->route, (void *)piece.address, piece.size, message);
}

static lt_status finish_piece(lt_pipe *pipe, size_t index, lt_message *message) {
  // Many transports move data only while both sides poll. The first piece may wait for a kernel.
  lt_patience patience = pipe->patience;
  patience.busy_ns = (index ? 50 : 5) * LT_MILLISECOND;
  LT_TRY(lt_mpi_await(message, &patience));
  if (pipe->sends) return LT_OK;
  lt_range piece = piece_at(pipe, index);
  if (message->size != piece.size) pipe->has_gaps = true;
  else if (pipe->relay) pipe->relay(pipe->argument, index * LT_PIPE_PIECE, piece);
  return LT_OK;
}

lt_status lt_pipe_run(lt_pipe *pipe) {
  lt_message messages[LT_PIPE_DEPTH] = {0};
  size_t count = pipe->size / LT_PIPE_PIECE + (pipe->size % LT_PIPE_PIECE != 0);
  lt_status status = LT_OK;
  for (size_t started = 0, finished = 0; !status && finished < count;) {
    bool starts = started < count && started - finished < LT_PIPE_DEPTH;
    size_t index = starts ? started++ : finished++;
    lt_message *message = &messages[index % LT_PIPE_DEPTH];
    status = starts ? start_piece(pipe, index, message) : finish_piece(pipe, index, message);
  }
  for (size_t i = 0; status && i < LT_PIPE_DEPTH; i++) lt_mpi_withdraw(&messages[i]);
  return status;
}
