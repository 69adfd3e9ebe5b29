// A payload of any size between two ranks, as pieces of which several are under way at once.
#ifndef LIGHTER_BACKEND_CLUSTER_PIPE_H
#define LIGHTER_BACKEND_CLUSTER_PIPE_H

#include "backend/cluster/messaging.h"
#include "base/batch.h"

enum { LT_PIPE_DEPTH = 3 };
#define LT_PIPE_PIECE (4 * LT_MIB)
#define LT_PIPE_RING (LT_PIPE_DEPTH * LT_PIPE_PIECE)

typedef struct {
  lt_route route;
  bool sends;
  size_t size;
  unsigned char *memory; // the payload, or with a relay LT_PIPE_RING bytes for pieces to pass
  // Optional: fills a piece before it is sent, or empties it. False sends it with no bytes.
  bool (*relay)(void *argument, size_t offset, lt_range piece);
  void *argument;
  lt_patience patience;
  bool has_gaps; // set if a piece came short
} lt_pipe;

LT_MUST_USE lt_status lt_pipe_run(lt_pipe *pipe);

#endif
